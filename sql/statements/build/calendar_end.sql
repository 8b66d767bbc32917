-- One row, the calendar's last day, if a forecast from the newest origin would run past it.
select max(day) from raw.calendar
having max(day) < (select max(as_of + to_seconds(horizon_seconds - resolution_seconds))::date from {facts}.meters)
