insert into raw.plans
select fresh.meter_id, standing.channel, standing.ts, standing.until, standing.value
from standing
inner join fresh on standing.source_id = fresh.source_id
where list_contains(fresh.names, standing.channel) and standing.value is not null
qualify
    row_number() over (
        partition by fresh.meter_id, standing.channel, standing.ts order by standing.load_id desc, standing.fold desc
    ) = 1
order by fresh.meter_id, standing.channel, standing.ts;
