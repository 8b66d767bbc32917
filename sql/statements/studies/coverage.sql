-- One row per meter, and per weather station and variable: how much of its span has data.
with loads as (
    select min(ts) as load_from, max(until) as load_until from spans_of_data
    where variable = 'kwh'
)

select
    name,
    variable,
    min(ts) as first_ts,
    max(spans.until) as until,
    sum(epoch(spans.until - ts)) / epoch(max(spans.until) - min(ts)) as coverage,
    coalesce(max(epoch(next_ts - spans.until)) / 3600, 0) as longest_gap_hours,
    coalesce(bool_or(ts < load_until and spans.until > load_from), false) as overlaps_load
from spans_of_data as spans cross join loads
group by name, variable
order by name, variable
