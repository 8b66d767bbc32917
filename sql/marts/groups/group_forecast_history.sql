-- One row per group, origin and step: the sum of its meters' current forecasts, with its band and the measured total.
{{ config(
    lookback='60d',
    unique_key=['group_id', 'origin', 'step'],
    partition_by={'field': 'origin', 'granularity': 'month'}
) }}

select
    *,
    {{ reading_age_hours() }} as reading_age_hours
from ({{ with_group_band(ref('group_steps'), ref('group_scales')) }})
