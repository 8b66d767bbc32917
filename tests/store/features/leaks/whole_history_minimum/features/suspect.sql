-- The lowest load is in the first hour, so only changing later values shows this one.
select
    meter_id,
    known_at as origin,
    min(kwh) over (partition by meter_id) as leaked -- fault
from {{ ref('load_filled') }}
