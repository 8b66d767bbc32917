insert into loads.records select * from placed;
drop table placed;
