-- One row per alert: peaks, then silent meters, then the newest of the rest.
select
    alerts.meter_id as "Meter",
    replace(alerts.kind, '_', ' ') as "Kind",
    alerts.ts at time zone meters.timezone as "When (local)",
    alerts.message || if(alerts.kind = 'peak' and alerts.is_stale, ' It is stale.', '') as "What"
from alerts
inner join meters using (meter_id)
order by list_position(['peak', 'silent'], alerts.kind) nulls last, alerts.chance desc, alerts.ts desc, alerts.meter_id
