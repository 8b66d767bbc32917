delete from loads.records
using misread
where
    records.file_id = $1
    and records.series = misread.series
    and records.channel = misread.channel
    and records.wall = misread.wall
    and records.fold = misread.fold
    and records.issued is not distinct from misread.issued
    and records.utc_offset is not distinct from misread.utc_offset;
