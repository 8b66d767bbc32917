select file_id, source_id, path, digest, signature, is_withdrawn
from loads.files
order by file_id;
