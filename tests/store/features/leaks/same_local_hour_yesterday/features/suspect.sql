-- Only 23 hours back, on the day after the clocks go forward.
with loads as (
    select meter_id, ts, local_time, kwh
    from {{ ref('load_filled') }} inner join {{ ref('calendar') }} using (meter_id, ts)
)

select
    today.meter_id,
    today.ts,
    arg_min(yesterday.kwh, yesterday.ts) as leaked -- fault
from loads as today
left join loads as yesterday
    on today.meter_id = yesterday.meter_id and today.local_time - interval 1 day = yesterday.local_time
group by all
