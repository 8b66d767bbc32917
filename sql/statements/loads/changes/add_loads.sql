insert into changes
select $1, series, min(ts), max(until) from loads.records
where load_id between $2 and $3 and ts is not null
group by series;
