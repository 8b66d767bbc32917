-- The last element is the next load.
select
    meter_id,
    known_at as origin,
    list(kwh) over (partition by meter_id order by ts rows between 5 preceding and 1 following) as leaked -- fault
from {{ ref('load_filled') }}
