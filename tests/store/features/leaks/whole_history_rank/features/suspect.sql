-- A rank among all loads.
select
    meter_id,
    known_at as origin,
    percent_rank() over (partition by meter_id order by kwh) as leaked -- fault
from {{ ref('load_filled') }}
