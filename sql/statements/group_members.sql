-- One row per meter that is in a group, with its groups.
select meter_id, list(group_id order by group_id) as groups from {facts}.groups
group by meter_id
