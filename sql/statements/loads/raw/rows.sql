select * from raw.{table};
