-- One row per meter that has had a drift alarm: the origin of its last.
select meter_id, max(origin) as alarmed_at from output.jobs
where status = 'drift'
group by meter_id
