-- One row per forecast ever issued and step. A meter and origin have at most one whose status is 'current'.
{{ config(
    materialized='view',
    lookback='0h',
    unique_key=['meter_id', 'origin', 'step', 'run_id', 'issued_at'],
    partition_by={'field': 'origin', 'granularity': 'day'}
) }}

select
    meter_id,
    if(method = 'baseline', 'baseline', 'ensemble') as model,
    origin,
    {{ plus_seconds('origin', '(step - 1) * resolution_seconds') }} as ts,
    * exclude (meter_id, origin, resolution_seconds, expected_kwh),
    {{ reading_age_hours() }} as reading_age_hours,
    expected_kwh
from (
    select
        meter_id,
        origin,
        resolution_seconds,
        generate_subscripts(kwh, 1)::integer as step,
        unnest(kwh)::double as kwh,
        unnest(p10)::double as p10,
        unnest(p90)::double as p90,
        run_id,
        issued_at,
        method,
        is_weather_missing,
        band_scale::double as band_scale,
        unnest(previous_day_kwh)::double as previous_day_kwh,
        unnest(previous_week_kwh)::double as previous_week_kwh,
        status,
        readings_until,
        missing_features,
        unnest(expected_kwh)::double as expected_kwh
    from {{ source('output', 'issued') }}
)
