insert into raw.{table} select * from fresh;
