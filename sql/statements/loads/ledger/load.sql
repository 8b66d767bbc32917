select files.file_id, sources.kind, files.path, loads.is_removed
from loads.loads
inner join loads.files on loads.file_id = files.file_id
inner join loads.sources on files.source_id = sources.source_id
where loads.load_id = $1;
