-- `fresh` holds the meters that each calendar is for, and the period that it names, if any.
create or replace temp table listed_days as
select
    fresh.meter_id,
    fresh.period,
    records.wall::date as day,
    arg_max(records.value, records.load_id) = 1 as is_marked
from loads.records
inner join live_loads on records.load_id = live_loads.load_id
inner join fresh on live_loads.source_id = fresh.source_id
where records.channel = '' and records.value is not null
group by fresh.source_id, fresh.meter_id, fresh.period, records.wall::date;
