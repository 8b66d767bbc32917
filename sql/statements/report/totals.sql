-- One row per total and meter in it. Each commodity has a total, and so has each building's and each group. None
-- counts a meter that another of its meters already includes. The report's other statements read this as `totals`.
with counted as (
    select *, coalesce(building, name, meter_id) as place from meters
    where not is_sub_meter
),

members as (
    select upper(commodity[1]) || commodity[2:] as total, 'site' as level, meter_id from counted
    union all
    select
        place || if(bool_and(commodity = 'electricity') over (partition by place), '', ', ' || commodity),
        'building',
        meter_id
    from counted
    qualify count(distinct place) over () > 1
    union all
    select group_id, 'group', meter_id from group_members
    where is_counted
)

select members.*, meters.commodity, meters.resolution_minutes, meters.is_stale
from members
inner join meters using (meter_id)
