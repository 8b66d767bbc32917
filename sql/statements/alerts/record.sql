-- Adds the listed alerts that are new to the history, updates the others, and closes those that are not open.
merge into output.alerts as history
using (
    select
        *,
        (select max(checked_at) from main.meter_status) as checked_at
    from main.alerts
) as listed on history.alert_id = listed.alert_id
when matched then update set
    ts = listed.ts,
    excess_kwh = listed.excess_kwh,
    message = listed.message,
    closed_at = if(listed.is_open, null, coalesce(history.closed_at, listed.checked_at))
when not matched then insert values (
    listed.alert_id, listed.meter_id, listed.kind, listed.ts, listed.excess_kwh, listed.message,
    listed.checked_at, if(listed.is_open, null, listed.checked_at), null
)
when not matched by source and history.closed_at is null then update set
    closed_at = (select max(checked_at) from main.meter_status)
