-- One row per column of a published table, in order.
select
    described.column_name,
    described.data_type,
    described.comment,
    owners.comment as table_comment
from duckdb_columns() as described
inner join duckdb_tables() as owners on described.table_oid = owners.table_oid
where owners.table_name = $1
order by described.column_index
