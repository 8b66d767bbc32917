insert into loads.series
select distinct file_id, series from loads.records
where list_contains($1, file_id);
