select count(distinct (series, ts)) from loads.records
where load_id = $1 and unit = 'cancelled';
