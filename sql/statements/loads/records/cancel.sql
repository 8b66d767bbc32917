-- Under the load $2, cancels the plans of the file $1 that its new version, `fresh`, no longer holds.
insert into loads.records by name
with held as (
    select standing.*, loads.loaded_at
    from standing
    inner join loads.loads on standing.load_id = loads.load_id
    where standing.file_id = $1 and standing.ts is not null
    qualify row_number() over (partition by series, channel, ts, issued_at order by standing.load_id desc) = 1
),

present as (
    -- In a project with no readings yet, time has moved on only if the file has.
    select coalesce(
        (select max(until) from raw.readings),
        if((select max(ts) from fresh) > (select max(ts) from held), now(), '-infinity')
    ) as newest
)

select
    held.* exclude (source_id, loaded_at)
    replace ($2 as load_id, 0 as written, 'cancelled' as unit, null as value, null as words)
from held
anti join fresh on held.series = fresh.series and held.channel = fresh.channel and held.ts = fresh.ts
cross join present
-- A rolling export drops its oldest rows once they have come to pass, and those are history.
where not (
    held.ts < (select coalesce(min(until), 'infinity') from fresh)
    and held.ts < now()
    and (held.ts > held.loaded_at or held.ts < present.newest)
);
