-- One row: changes when any meter's time zone does, or a meter outside the project's zone comes or goes.
select sum(hash(meter_id, timezone))::varchar from raw.meters
where timezone != $1
