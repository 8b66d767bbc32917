-- One row per chosen meter and interval, in kW: the two days before its newest origin, then its forecast.
with ahead as (
    select meter_id, origin, ts, kwh, p10, p90 from latest_forecasts
    where {chosen}
),

series as (
    select * exclude (origin) from ahead
    union all by name
    select readings.meter_id, readings.ts, readings.kwh as actual_kwh
    from readings
    inner join (select distinct meter_id, origin from ahead) as origins using (meter_id)
    where readings.ts >= origins.origin - interval 48 hours and readings.ts < origins.origin
)

select
    meter_id,
    series.ts at time zone meters.timezone as local_time,
    columns('^(kwh|p10|p90|actual_kwh)$') * 60 / meters.resolution_minutes as '\1'
from series
inner join meters using (meter_id)
order by meter_id, series.ts
