-- The next load.
select
    meter_id,
    known_at as origin,
    lead(kwh) over (partition by meter_id order by ts) as leaked -- fault
from {{ ref('load_filled') }}
