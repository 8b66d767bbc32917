create or replace temp table misread as
select * exclude (load_id, file_id) from loads.records limit 0;
