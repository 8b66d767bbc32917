-- The meters, those best fitted to expose a leak first: one of each delay, arrival, zone and station, then the longest.
select meter_id from {facts}.meters
left join (select meter_id, arrives_at as arrival from raw.meters) using (meter_id)
order by
    row_number() over (partition by delay_seconds, arrival, timezone, station order by first_ts - as_of, meter_id),
    delay_seconds + coalesce(86400 + epoch(arrival), 0) desc,
    first_ts - as_of,
    meter_id
