select distinct series.series
from loads.series
inner join loads.files on series.file_id = files.file_id
inner join loads.sources on files.source_id = sources.source_id
where sources.kind = 'meters';
