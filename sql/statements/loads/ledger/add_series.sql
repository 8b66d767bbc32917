insert into loads.series
select $1, series from fresh
except
select file_id, series from loads.series
where file_id = $1;
