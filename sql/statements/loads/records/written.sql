select * exclude (issued_at, ts, until, value)
from loads.records
where list_contains($1, file_id) and rowid between $2 and $3;
