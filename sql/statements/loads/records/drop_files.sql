delete from loads.records
where list_contains($1, file_id);
