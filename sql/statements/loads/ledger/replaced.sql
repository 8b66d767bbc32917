-- Of the files $1, which a source no longer names, those that the files $2, which it does name, replace:
-- these give none of the file's series, or one of the new ones, $3, spans the file's first row.
with spans as (
    select file_id, series, min(wall) as opens, max(wall) as closes from loads.records
    where file_id in (select unnest(list_concat($1, $2)))
    group by all
)

select old.file_id
from spans as old
left join (select * from spans where list_contains($2, file_id)) as named on old.series = named.series
where list_contains($1, old.file_id)
group by old.file_id
having
    count(named.file_id) = 0
    or bool_or(list_contains($3::integer[], named.file_id) and old.opens between named.opens and named.closes);
