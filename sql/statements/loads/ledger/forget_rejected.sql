delete from loads.rejected
where file_id = $1;
