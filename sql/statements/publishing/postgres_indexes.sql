-- One row per index on a table in PostgreSQL: its name, whether it is the primary key, and its first column.
select
    indexes.relname::text,
    pg_index.indisprimary,
    pg_get_indexdef(pg_index.indexrelid, 1, true) as first_column
from pg_index
inner join pg_class as indexes on pg_index.indexrelid = indexes.oid
where pg_index.indrelid = to_regclass($1)
