merge into loads.sources
using (select $1 as source_id, $2, $3, $4, $5) using (source_id)
when matched then update
when not matched then insert;
