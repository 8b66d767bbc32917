insert into raw.plans
select fresh.meter_id, records.channel, records.ts, records.until, records.value
from loads.records
inner join live_loads on records.load_id = live_loads.load_id
inner join fresh on live_loads.source_id = fresh.source_id
where list_contains(fresh.names, records.channel) and records.value is not null
qualify
    row_number() over (
        partition by fresh.meter_id, records.channel, records.ts order by records.load_id desc, records.fold desc
    ) = 1
order by fresh.meter_id, records.channel, records.ts;
