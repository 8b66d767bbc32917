merge into loads.files
using (select unnest($1) as file_id, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6)) using (file_id)
when matched then update
when not matched then insert;
