-- The mean load at each hour, over all time.
select
    meter_id,
    ts,
    avg(kwh) over (partition by meter_id, local_hour) as leaked -- fault
from {{ ref('load_filled') }} inner join {{ ref('calendar') }} using (meter_id, ts)
