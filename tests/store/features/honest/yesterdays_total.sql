with days as (
    select meter_id, ts::date as day, sum(kwh) as yesterday_kwh from {{ ref('load_filled') }} group by all
)

select loads.meter_id, loads.known_at as origin, days.yesterday_kwh
from {{ ref('load_filled') }} as loads
left join days on loads.meter_id = days.meter_id and loads.known_at::date = days.day + 1
