with held as (
    select records.*
    from loads.records
    semi join live_loads on records.load_id = live_loads.load_id
    where records.file_id between $1 and $2 and records.wall between $3 and $4 and records.series between $5 and $6
    qualify records.load_id = max(records.load_id) over (
        partition by
            records.file_id, records.series, records.channel, records.issued, records.wall, records.utc_offset, records.fold
    )
)

select fresh.index
from fresh
anti join held
    on
        fresh.file_id = held.file_id
        and fresh.series = held.series
        and fresh.channel = held.channel
        and fresh.wall = held.wall
        and fresh.fold = held.fold
        and fresh.written = held.written
        and fresh.seconds = held.seconds
        and fresh.issued is not distinct from held.issued
        and fresh.utc_offset is not distinct from held.utc_offset
        and fresh.words is not distinct from held.words
        and fresh.value is not distinct from held.value
order by fresh.index;
