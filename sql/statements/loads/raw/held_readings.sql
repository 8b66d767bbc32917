-- $1 and $2 bound all the spans in `windows`, and $3 and $4 all the names.
select readings.meter_id, readings.ts, readings.until, readings.kwh, readings.rowid as row_id
from raw.readings
inner join windows on readings.meter_id = windows.series
where
    readings.meter_id between $3 and $4
    and readings.ts between $1::timestamptz and $2::timestamptz
    and readings.ts >= windows.opens
    and readings.ts < windows.closes;
