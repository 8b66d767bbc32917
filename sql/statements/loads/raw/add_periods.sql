insert into raw.periods
select distinct meter_id, period, day from listed_days
where period is not null and is_marked
order by all;
