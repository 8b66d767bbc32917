-- One row per meter that used any energy outside opening hours, the dearest or largest first.
select coalesce(meters.name, meter_id) as name, out_of_hours.* exclude (meter_id)
from out_of_hours
inner join meters using (meter_id)
where kwh > 0
order by cost desc nulls last, kwh desc
