-- Marks the forecasts that rested on readings past a meter's newest, such as a mistyped date that was taken back.
update output.issued set status = 'withdrawn'
from (
    select meter_id, max(until) as until from raw.readings
    group by meter_id
) as newest
where issued.meter_id = newest.meter_id and issued.readings_until > newest.until and issued.status != 'withdrawn'
