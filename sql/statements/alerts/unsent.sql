-- One row per alert that the address with hash $1 has not had, and that is open or concerns the last week.
select history.alert_id, history.meter_id, history.kind, history.message
from output.alerts as history
anti join output.notified as notified on history.alert_id = notified.alert_id and notified.address_hash = $1
where
    history.accepted_at is null
    and (
        history.closed_at is null
        or history.ts > (select max(checked_at) from main.meter_status) - interval 7 days
    )
order by abs(history.excess_kwh) desc nulls last, history.raised_at, history.meter_id, history.kind, history.ts
