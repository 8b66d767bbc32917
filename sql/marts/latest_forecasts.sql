-- One row per meter and step, from the origin of the last job and the version in service. A stale meter's forecast
-- rests on overdue readings.
{{ config(unique_key=['meter_id', 'ts']) }}

with newest as (
    select issued.meter_id, max(issued.origin) as origin
    from {{ source('output', 'issued') }} as issued
    inner join {{ source('output', 'latest') }} as latest on issued.meter_id = latest.meter_id and issued.origin <= latest.origin
    inner join {{ source('meters') }} as meters on issued.meter_id = meters.meter_id
    -- A forecast leaves with the readings under it, even before a job has marked it as withdrawn.
    where
        issued.status != 'withdrawn'
        and (meters.as_of >= latest.built_until or coalesce(issued.readings_until <= meters.as_of, true))
    group by issued.meter_id
),

forecasts as ({{ standing_forecasts('newest') }})

select
    forecasts.* exclude (band_scale, previous_day_kwh, previous_week_kwh, status),
    freshness.is_stale
from forecasts
inner join {{ ref('meter_status') }} as freshness on forecasts.meter_id = freshness.meter_id
order by forecasts.meter_id, forecasts.step
