delete from misread
using fresh
where
    fresh.series = misread.series
    and fresh.channel = misread.channel
    and fresh.wall = misread.wall
    and fresh.fold = misread.fold
    and fresh.written = misread.written
    and fresh.seconds = misread.seconds
    and fresh.is_start = misread.is_start
    and fresh.is_export is not distinct from misread.is_export
    and fresh.issued is not distinct from misread.issued
    and fresh.utc_offset is not distinct from misread.utc_offset;
