-- One row per group and interval of a row of group_day_ahead: its forecast, which is frozen at day_ahead_hour.
{{ config(materialized='view', lookback='0h', unique_key=['group_id', 'origin', 'ts']) }}

select meter_id as group_id, origin, ts, kwh, p10, p90, meters, local_date, starts_at, ends_at
from {{ ref('group_day_steps') }}
