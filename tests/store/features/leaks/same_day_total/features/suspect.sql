-- The day is not over yet.
with days as (
    select
        meter_id,
        ts::date as day,
        sum(kwh) as leaked -- fault
    from {{ ref('load_filled') }}
    group by all
)

select loads.meter_id, loads.known_at as origin, days.leaked
from {{ ref('load_filled') }} as loads
inner join days on loads.meter_id = days.meter_id and loads.ts::date = days.day
