-- One row per meter or group and recent origin whose paths are needed no more: those of neither a latest forecast nor
-- one in `days`. Older origins were judged by earlier jobs.
select distinct meter_id, origin from output.paths
anti join ({days}) as days using (meter_id, origin)
where
    origin not in (select origin from output.latest)
    and origin >= (select max(origin) from output.latest) - interval 3 days
