-- One row per interval of the profile of the meter or group $1, for the day $2 or else the newest, in kWh times $3.
-- It may change until a job has run at the hour $4, on the day of its origin.
with profiles as (
    select meter_id, origin, ts, local_date, expected_kwh as kwh, p10, p90 from day_ahead_profile
    union all
    select group_id, origin, ts, local_date, kwh, p10, p90 from group_day_ahead_profile
),

clock as (
    select min(timezone) as timezone, (select max(checked_at) from meter_status) as checked_at
    from alert_subjects
    where meter_id = $1
)

select
    meter_id,
    ts,
    ts at time zone timezone as local_time,
    kwh * $3,
    p10 * $3,
    p90 * $3,
    origin,
    checked_at at time zone timezone < (origin at time zone timezone)::date + to_hours($4) as may_change
from profiles cross join clock
where meter_id = $1 and coalesce(local_date = $2, true)
qualify origin = max(origin) over ()
order by ts
