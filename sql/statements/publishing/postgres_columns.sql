-- One row per column of a table in PostgreSQL, and none if there is no such table.
select
    attname::text,
    format_type(atttypid, atttypmod) as kind
from pg_attribute
where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
