-- One row for each of the five longest gaps of each meter, and of each weather station and variable.
select name, variable, spans.until as ts, next_ts as until, epoch(next_ts - spans.until) / 3600 as hours
from spans_of_data as spans
where next_ts is not null
qualify row_number() over (partition by name, variable order by hours desc, spans.ts asc) <= 5
order by name asc, variable asc, hours desc, ts asc
