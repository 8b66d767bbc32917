-- One row per chosen meter and interval of the last 28 days of its backtest, in kW, as forecast furthest ahead.
with furthest as (
    select
        meter_id,
        ts,
        arg_max(kwh, step) as kwh,
        arg_max(p10, step) as p10,
        arg_max(p90, step) as p90,
        any_value(actual_kwh) as actual_kwh
    from backtests
    where {chosen} and model = 'ensemble'
    group by meter_id, ts
    qualify ts > max(ts) over (partition by meter_id) - interval 28 days
)

select
    meter_id,
    furthest.ts at time zone meters.timezone as local_time,
    columns('^(kwh|p10|p90|actual_kwh)$') * 60 / meters.resolution_minutes as '\1'
from furthest
inner join meters using (meter_id)
order by meter_id, furthest.ts
