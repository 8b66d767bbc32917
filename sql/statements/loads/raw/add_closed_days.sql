insert into raw.calendar select distinct meter_id, day, true from fresh;
