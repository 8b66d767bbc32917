-- From the earliest origin, yesterday is still today.
with days as (
    select ts::date as day, avg(value) as leaked
    from {{ source('weather') }} -- fault
    group by all
)

select grid.meter_id, grid.ts, days.leaked
from {{ ref('grid') }} as grid
left join days on grid.ts::date = days.day + 1
