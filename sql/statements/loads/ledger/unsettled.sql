-- Of the files from $1 to $2, those whose last load is removed, or that have rows set aside for the reasons $3.
select file_id from loads.loads
where file_id between $1 and $2
group by file_id
having arg_max(is_removed, load_id)
union
select file_id from loads.rejected
where list_contains($3, reason);
