-- One record for each day in these files.
select * from loads.records
where rowid in (select min(rowid) from loads.records where file_id in (select unnest($1::integer[])) group by wall::date);
