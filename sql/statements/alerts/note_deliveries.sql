-- Notes each meter's newest reading if no job has seen it this early, and forgets what is over four weeks older.
merge into output.deliveries as seen
using (select * from main.meter_status where last_reading_ts is not null) as status
    on
        seen.meter_id = status.meter_id
        and seen.last_reading_ts = status.last_reading_ts
when matched and status.checked_at < seen.seen_at then update set seen_at = status.checked_at
when not matched then insert values (status.meter_id, status.last_reading_ts, status.checked_at)
when not matched by source and seen.seen_at < (select max(checked_at) from main.meter_status) - interval 28 days then delete
