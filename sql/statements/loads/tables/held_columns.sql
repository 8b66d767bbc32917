select column_name, data_type from duckdb_columns()
where
    database_name = current_database()
    and schema_name = 'raw'
    and table_name = $1
    and column_name not in ('ts', 'until', 'known_at')
order by column_index;
