delete from raw.readings
where rowid in (select row_id from fresh);
