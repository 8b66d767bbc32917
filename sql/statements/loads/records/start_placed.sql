create or replace temp table placed as select * from loads.records limit 0;
