insert into changes
select $1, series, min(ts), max(until) from misread
where ts is not null
group by series;
