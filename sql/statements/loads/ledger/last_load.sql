-- A file's last load and whether it is removed, or NULLs.
select max(load_id), arg_max(is_removed, load_id) from loads.loads
where file_id = $1;
