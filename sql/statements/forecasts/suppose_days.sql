-- Declares the days $1 closed, or with a false $2 open, for every meter.
insert into raw.calendar (day, is_closed) select unnest($1::date[]), $2
