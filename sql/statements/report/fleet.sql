-- One row per meter, those that most need a look first: its forecast, its accuracy and its alerts.
with ahead as (
    select meter_id, min(origin) as origin, sum(expected_kwh) as kwh, max(kwh) as peak_kwh from latest_forecasts
    group by meter_id
),

raised as (
    select meter_id, count(*) as alerts, bool_or(kind = 'peak') as may_pass_limit from alerts
    where is_open
    group by meter_id
)

select
    meters.meter_id,
    meters.commodity,
    meters.is_stale,
    meters.peak_limit_kw,
    ahead.origin at time zone meters.timezone as origin,
    ahead.kwh,
    ahead.peak_kwh * 60 / meters.resolution_minutes as peak_kw,
    metrics.cv_rmse,
    metrics.skill,
    metrics.coverage,
    metrics.uses_stand_in_weather,
    live_accuracy.skill as live_skill,
    coalesce(raised.alerts, 0) as alerts
from meters
left join ahead using (meter_id)
left join raised using (meter_id)
left join live_accuracy using (meter_id)
left join metrics on meters.meter_id = metrics.meter_id and metrics.model = 'ensemble'
order by raised.may_pass_limit is true desc, raised.alerts is null, abs(ahead.kwh) desc nulls last, meters.meter_id
