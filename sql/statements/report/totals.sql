-- One row per total and meter in it. Each commodity has a total, and so has each group. Neither counts a meter
-- that another of its meters already includes. The other statements of the report read this as `totals`.
select
    upper(commodity[1]) || commodity[2:] as total,
    false as is_group,
    commodity,
    meter_id,
    resolution_minutes,
    is_stale
from meters
where not is_sub_meter
union all
select members.group_id, true, meters.commodity, meters.meter_id, meters.resolution_minutes, meters.is_stale
from group_members as members
inner join meters on members.meter_id = meters.meter_id
where members.is_counted
