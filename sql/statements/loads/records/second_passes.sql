-- `fresh` has the last time that the file $2 gives for each series, all within the repeated autumn hour.
-- These are the series for which it is the second pass: the file said so before, or the source $1 has only the
-- first pass, from another file or from an earlier version of a file that is overwritten as the hours go by.
select fresh.series
from fresh
inner join loads.records on fresh.series = records.series and fresh.wall = records.wall
inner join live_loads on records.load_id = live_loads.load_id
inner join loads.loads on records.load_id = loads.load_id
where live_loads.source_id = $1 and records.utc_offset is null and records.issued is null
group by fresh.series, fresh.wall
having
    bool_or(records.file_id = $2 and records.fold = 1)
    or (max(records.fold) = 0 and bool_and(records.file_id != $2))
    or (
        max(records.fold) = 0
        and bool_and(loads.digest is distinct from $3)
        and (select min(own.wall) from loads.records as own where own.file_id = $2) < fresh.wall - interval 50 minute
        and (select max(own.wall) from loads.records as own where own.file_id = $2) = fresh.wall
    );
