-- Harmless until a feature reads it.
select
    meter_id,
    known_at,
    avg(kwh) over (partition by meter_id order by ts rows between 1 preceding and 1 following) as kwh -- fault
from {{ ref('load_filled') }}
