-- One row per meter with readings on both sides of a cut-off.
select meter_id from {facts}.meters inner join {facts}.readings using (meter_id)
where as_of >= {cutoff} and known_at <= {cutoff}
group by meter_id
