insert into changes
select distinct $1, series.series, timestamptz '1900-01-01', timestamptz '2200-01-01'
from loads.series
inner join loads.files on series.file_id = files.file_id
where files.source_id = $2;
