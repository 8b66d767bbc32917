-- One row per meter or group and origin whose samples on record are out of date: its forecast is in `revised`, or
-- one of its meters' is, or its meters have changed.
select meter_id, origin from revised
where status = 'current'
union
select group_id, origin from (select group_id, origin, unnest(members) as meter_id from sampled_groups)
semi join (select * from revised where status = 'current') using (meter_id, origin)
union
select group_id, origin from sampled_groups
inner join output.issued_groups as issued using (group_id, origin)
where issued.members != sampled_groups.members
