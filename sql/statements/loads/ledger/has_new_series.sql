-- Only the latest files are looked at, so a meter that comes back after a long time counts as new.
select count(*) > 0
from fresh
where fresh.series not in (
    select series.series
    from loads.series
    inner join loads.files on series.file_id = files.file_id
    where series.file_id between $1 - 100 and $1 - 1 and files.source_id = $2 and not files.is_withdrawn
);
