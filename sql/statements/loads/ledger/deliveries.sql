-- One row per file of the source $1 that has been loaded with one of the contents $2.
select distinct digest, files.file_id, files.path
from (
    select file_id, digest from loads.loads
    union all
    select files.file_id, files.digest from loads.files
    where files.file_id in (select loads.file_id from loads.loads)
) as versions
inner join (select * exclude (digest) from loads.files) as files on versions.file_id = files.file_id
where files.source_id = $1 and not files.is_withdrawn and digest in (select unnest($2));
