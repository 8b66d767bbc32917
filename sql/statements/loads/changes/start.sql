-- `changes` has one row per meter, station or other series and span that a load reaches.
create or replace temp table changes (kind varchar, series varchar, opens timestamptz, closes timestamptz);
create or replace temp view live_loads as
select loads.load_id, files.source_id, sources.kind
from loads.loads
inner join loads.files on loads.file_id = files.file_id
inner join loads.sources on files.source_id = sources.source_id
where sources.is_active and not files.is_withdrawn and not loads.is_removed;
-- The records of calendars and tables that their files have not cancelled since.
create or replace temp view standing as
select records.*, live_loads.source_id
from loads.records
inner join live_loads on records.load_id = live_loads.load_id
where live_loads.kind in ('calendar', 'tables')
qualify records.load_id > coalesce(max(records.load_id) filter (where records.unit = 'cancelled') over (
    partition by records.file_id, records.series, records.channel, records.ts, records.issued_at
), 0);
