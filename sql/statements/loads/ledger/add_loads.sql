-- One load for each of the files $2, numbered from $1. $3 says whether to note their digests.
insert into loads.loads
select $1 - 1 + row_number() over (order by file_id), file_id, now(), false, if($3, digest, null)
from loads.files
where file_id in (select unnest($2))
order by file_id;
