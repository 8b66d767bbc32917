select count(ts) from loads.records
where load_id = $1;
