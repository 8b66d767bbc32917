-- The windows in order, in batches of about $1 records.
with sizes as (
    select records.series, count(*) as size
    from loads.records
    where records.ts >= (select min(windows.opens) from windows)
    group by records.series
)

select windows.*, (sum(coalesce(sizes.size, 0)) over (order by windows.series) // $1)::bigint as batch
from windows
left join sizes on windows.series = sizes.series
order by windows.series;
