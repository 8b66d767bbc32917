-- A day is closed if any calendar closes it.
insert into raw.calendar
select meter_id, day, bool_or(is_marked) from listed_days
where period is null
group by meter_id, day
order by meter_id, day;
