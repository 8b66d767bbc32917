delete from loads.series
where list_contains($1, file_id);
