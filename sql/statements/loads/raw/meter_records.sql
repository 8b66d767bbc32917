-- $1 and $2 bound all the spans in `windows`, and $3 and $4 all the names.
select
    records.series,
    live_loads.source_id,
    records.channel,
    records.is_export,
    records.load_id,
    records.fold,
    records.issued_at,
    records.ts,
    records.until,
    records.value
from loads.records
inner join windows on records.series = windows.series
inner join live_loads on records.load_id = live_loads.load_id
where
    live_loads.kind = 'meters'
    and records.value is not null
    and records.series between $3 and $4
    and records.ts between $1::timestamptz - interval 3 day and $2::timestamptz + interval 3 day
    and records.ts between windows.reads_from and windows.reads_until;
