-- $1 holds, for each source of the table: its id, its delay in seconds, and 1 if it is known ahead.
create or replace temp table cells as
with sources as (select unnest($1::bigint[][]) as settings)

select
    records.series,
    records.channel,
    records.issued_at,
    records.ts,
    records.value,
    records.words,
    records.unit = 'key' as is_key,
    arg_max(records.until, records.load_id) over (partition by records.series, records.ts, records.issued_at) as ends,
    if(
        sources.settings[3] = 1,
        timestamptz '1970-01-01 00:00:00+00',
        coalesce(records.issued_at, ends) + to_seconds(sources.settings[2])
    ) as known_at
from standing as records
inner join sources on records.source_id = sources.settings[1]
where records.ts is not null and records.words is not null
qualify
    row_number() over (
        partition by records.series, records.channel, records.ts, records.issued_at
        order by records.load_id desc, records.fold desc
    ) = 1;
