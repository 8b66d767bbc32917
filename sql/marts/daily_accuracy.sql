-- One row per meter and UTC day: how the live forecasts for that day did. miss_deciles are the errors in units
-- of the band as calibrated, from which the next band is scaled.
{{ config(lookback='0h', lookahead='1d') }}

with scored as (
    select
        forecasts.*,
        readings.kwh as actual_kwh,
        forecasts.band_scale * greatest(
            (readings.kwh - forecasts.kwh) / greatest(forecasts.p90 - forecasts.kwh, 1e-9),
            (forecasts.kwh - readings.kwh) / greatest(forecasts.kwh - forecasts.p10, 1e-9)
        ) as miss
    from {{ ref('forecasts') }} as forecasts
    inner join {{ ref('readings') }} as readings on forecasts.meter_id = readings.meter_id and forecasts.ts = readings.ts
    where readings.kwh is not null
)

select
    meter_id,
    {{ utc_day('ts') }} as ts,
    count(*) as scored,
    avg(actual_kwh) as actual_kwh,
    avg(abs(kwh - actual_kwh)) as mae,
    avg(kwh - actual_kwh) as bias,
    avg(abs(previous_day_kwh - actual_kwh)) as previous_day_mae,
    avg(abs(previous_week_kwh - actual_kwh)) as previous_week_mae,
    avg((actual_kwh between p10 and p90)::integer) as coverage,
    quantile_cont(miss, [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95]) as miss_deciles
from scored
group by all
