-- One row per meter and interval, to the end of its latest forecast: the reading, else a fill, else the forecast.
{{ config(
    materialized='view',
    lookback='0h',
    unique_key=['meter_id', 'ts'],
    partition_by={'field': 'ts', 'granularity': 'month'}
) }}

with past as (
    select
        readings.meter_id,
        readings.ts,
        readings.kwh as measured_kwh,
        fills.kwh as filled_kwh,
        -- A doubted reading is billed like any other, unless it is beyond belief, as 65535 or Wh for kWh is.
        readings.kwh is not null and not coalesce(
            readings.quality not in ('ok', 'spread') and abs(readings.kwh) > 100 * abs(fills.kwh), false
        ) as is_measured
    from {{ ref('readings') }} as readings
    left join {{ ref('gap_fills') }} as fills on readings.meter_id = fills.meter_id and readings.ts = fills.ts
    anti join {{ ref('estimates_ahead') }} as ahead on readings.meter_id = ahead.meter_id and readings.ts = ahead.ts
)

select meter_id, ts, if(is_measured, measured_kwh, filled_kwh) as kwh, if(is_measured, 'measured', 'filled') as basis
from past
where is_measured or filled_kwh is not null
union all
select meter_id, ts, kwh, basis from {{ ref('estimates_ahead') }}
