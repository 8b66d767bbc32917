-- One row per meter: how old its newest reading was when the last job ran, by that job's --as-of or the clock.
with clock as (
    select arg_max(coalesce(as_of, started_at), started_at) as checked_at from {{ source('jobs') }}
),

newest as (
    select meter_id, max(ts) as last_reading_ts from {{ ref('readings') }}
    where kwh is not null
    group by meter_id
)

select
    meters.meter_id,
    newest.last_reading_ts,
    greatest(clock.checked_at, meters.as_of) as checked_at,
    (
        epoch(greatest(clock.checked_at, meters.as_of)) - epoch(newest.last_reading_ts)
        - meters.resolution_seconds - meters.delay_seconds
    ) / 3600 as hours_overdue,
    coalesce(hours_overdue * 3600 > {{ var('stale_after_seconds') }}, true) as is_stale
from {{ source('meters') }} as meters
cross join clock
left join newest on meters.meter_id = newest.meter_id
