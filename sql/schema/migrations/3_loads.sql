alter table loads.loads add column digest varchar;
update loads.loads set digest = files.digest
from loads.files
where loads.file_id = files.file_id and loads.load_id in (select max(load_id) from loads.loads group by file_id);
