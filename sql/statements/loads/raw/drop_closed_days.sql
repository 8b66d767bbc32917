-- `fresh` holds the project file's closures, which overrule every calendar.
delete from raw.calendar
using fresh
where calendar.day = fresh.day and (fresh.meter_id is null or calendar.meter_id = fresh.meter_id);
