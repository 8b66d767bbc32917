insert into raw.readings select meter_id, ts, until, kwh from fresh;
