select distinct series.series, files.source_id
from loads.series
inner join loads.files on series.file_id = files.file_id
inner join loads.sources on files.source_id = sources.source_id
where
    sources.kind = 'meters'
    and sources.is_active
    and not files.is_withdrawn
    and series.series in (select distinct readings.meter_id from raw.readings);
