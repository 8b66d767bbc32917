-- One row per alert: peaks, then the others by their energy, the largest first, and then by time. A group's times
-- are in zone $1.
select
    alerts.meter_id as "Meter",
    alerts.message || if(alerts.kind = 'peak' and alerts.is_stale, ' It is stale.', '') as "What",
    alerts.ts at time zone coalesce(meters.timezone, $1) as "When (local)",
    replace(alerts.kind, '_', ' ') as "Kind",
    alerts.alert_id as "Id",
    alerts.is_open
from alerts
left join meters using (meter_id)
order by
    alerts.chance desc nulls last, abs(alerts.excess_kwh) desc nulls last,
    alerts.ts desc, alerts.meter_id asc
