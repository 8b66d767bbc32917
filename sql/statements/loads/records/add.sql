insert into loads.records by name select * from fresh;
