delete from raw.{table};
