-- One row per group and interval that was forecast live: its earliest and its latest forecast beside the measured total.
{{ config(lookback='0h', unique_key=['group_id', 'ts']) }}

with ends as (
    select
        group_id,
        ts,
        {{ earliest_and_latest() }},
        arg_min_null(actual_kwh, origin) as actual_kwh
    from {{ ref('group_forecast_history') }} as forecasts
    group by group_id, ts
)

select
    *,
    kwh - actual_kwh as error_kwh,
    actual_kwh between p10 and p90 as is_in_band
from ends
