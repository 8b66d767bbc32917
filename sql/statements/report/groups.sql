-- One row per group and interval of its forecast, in kW, on the wall clock of zone $1. $2 is the intervals in an hour.
select
    group_id,
    ts at time zone $1 as local_time,
    kwh * $2 as kwh,
    p10 * $2 as p10,
    p90 * $2 as p90,
    is_stale
from group_forecasts
order by group_id, ts
