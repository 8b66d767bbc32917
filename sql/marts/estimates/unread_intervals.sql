-- One row per meter and interval from its newest reading to its forecast's origin, or to where the other meters'
-- readings end. A meter that stopped over a week before them is not carried on.
{{ config(published=false) }}

with origins as (
    select meter_id, origin from {{ ref('latest_forecasts') }}
    where step = 1
),

ends as (
    select
        newest.meter_id,
        origins.origin,
        {{ plus_seconds('newest.last_reading_ts', var('resolution_seconds')) }} as first_ts,
        max(first_ts) over () as others_end
    from {{ ref('newest_readings') }} as newest
    left join origins on newest.meter_id = origins.meter_id
),

spans as (
    select
        meter_id,
        first_ts,
        greatest(origin, if(epoch(others_end) - epoch(first_ts) <= 7 * 86400, others_end, first_ts)) as stop
    from ends
)

select meter_id, first_ts, {{ intervals('first_ts', 'stop') }} as ts from spans
