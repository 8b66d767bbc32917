-- The span of a source's first load, its newest row, and the meters and channels that began after that load.
with own as (
    select records.load_id, records.wall, records.series, records.channel, records.written
    from loads.records
    inner join live_loads on records.load_id = live_loads.load_id
    where live_loads.source_id = $1
),

first_load as (
    select min(wall) as opens, max(wall) as closes from own
    group by load_id
    order by load_id limit 1
),

starts as (
    select [series, ltrim(channel, '-')] as labels, min(wall) filter (where written != 0) as began, max(wall) as newest
    from own
    group by series, channel
)

select opens, closes, max(newest), coalesce(flatten(list(labels) filter (where began > closes)), [])
from first_load cross join starts
group by opens, closes;
