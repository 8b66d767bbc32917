-- One row per meter and interval, to at least 60 days past the horizon, so that features can look ahead in it.
{{ config(
    lookback='1d',
    lookahead='1d',
    published=true,
    unique_key=['meter_id', 'ts'],
    partition_by={'field': 'ts', 'granularity': 'month'},
    cut_by='checks/cut_calendar'
) }}

with zones as (
    select
        timezone,
        {{ plus_seconds('min(ts)', 'epoch(min(first_ts))::bigint % ' ~ var('resolution_seconds') ~ ' - 86400') }} as opens,
        {{ plus_seconds('max(ts)', 2 * 86400) }} as closes
    from {{ ref('calendar_days') }}
    group by timezone
),

-- Converting once per zone, and not once per meter, is what keeps a fleet's calendar quick.
clocks as (
    select
        timezone,
        ts,
        ts at time zone timezone as local_time
    from (select timezone, {{ intervals('opens', 'closes') }} as ts from zones)
)

select
    days.meter_id,
    clocks.ts,
    clocks.local_time,
    days.local_date,
    hour(clocks.local_time)::tinyint as local_hour,
    (hour(clocks.local_time) * 60 + minute(clocks.local_time))::smallint as minute_of_day,
    days.weekday::tinyint as weekday,
    days.is_holiday,
    days.is_closed,
    days.is_workday,
    days.is_declared_closed,
    days.is_weekend
from {{ ref('calendar_days') }} as days
inner join clocks on days.timezone = clocks.timezone and days.local_date = clocks.local_time::date
where clocks.ts >= days.first_ts
