create or replace table raw.{table} as
select {columns} ts, ends as until, max(known_at) as known_at
from cells
group by series, ts, ends, issued_at
order by ts, series, issued_at;
comment on table raw.{table} is 'A [[tables]] source';
