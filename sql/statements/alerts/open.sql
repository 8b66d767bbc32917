-- One row per open alert, and per alert that the last job was the first to see.
select
    alerts.alert_id,
    alerts.meter_id,
    alerts.kind,
    alerts.ts,
    alerts.message,
    alerts.excess_kwh,
    alerts.is_open,
    history.alert_id is null as is_new
from main.alerts
left join output.alerts as history on alerts.alert_id = history.alert_id
where alerts.is_open or is_new
order by abs(alerts.excess_kwh) desc nulls last, alerts.meter_id, alerts.kind, alerts.ts
