-- One row per group, origin and step: the sum of its meters' current forecasts, with its band and the measured total.
{{ config(
    lookback='0h',
    unique_key=['group_id', 'origin', 'step'],
    partition_by={'field': 'origin', 'granularity': 'month'}
) }}

select
    group_id,
    origin,
    ts,
    step,
    meters,
    kwh,
    p10,
    p90,
    actual_kwh,
    previous_day_kwh,
    previous_week_kwh,
    issued_at,
    readings_until,
    band_scale,
    {{ reading_age_hours() }} as reading_age_hours
from {{ ref('group_steps') }}
