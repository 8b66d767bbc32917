-- One row per meter and interval: its place in the day, week and year, and among closed days.
{{ config(
    materialized='view',
    lookback='15d',
    lookahead='15d',
    standard_columns=[
        'minute_of_day', 'weekday', 'day_of_year', 'is_holiday', 'is_closed', 'is_workday',
        'is_after_workday', 'is_before_workday', 'days_since_workday', 'days_to_workday'
    ]
) }}

with days as (
    select
        meter_id,
        local_date,
        lag(is_workday) over by_meter as is_after_workday,
        lead(is_workday) over by_meter as is_before_workday,
        coalesce(local_date - max(local_date) filter (where is_workday) over fortnight_before, 14) as days_since_workday,
        coalesce(min(local_date) filter (where is_workday) over fortnight_after - local_date, 14) as days_to_workday
    from {{ ref('calendar_days') }}
    window
        by_meter as (partition by meter_id order by local_date),
        fortnight_before as (partition by meter_id order by local_date rows 13 preceding),
        fortnight_after as (partition by meter_id order by local_date rows between current row and 13 following)
)

select
    calendar.meter_id,
    calendar.ts,
    calendar.minute_of_day,
    calendar.weekday,
    dayofyear(calendar.local_date) as day_of_year,
    calendar.is_holiday,
    calendar.is_closed,
    calendar.is_workday,
    days.* exclude (meter_id, local_date)
from {{ ref('calendar') }} as calendar
inner join {{ source('meters') }} as meters on calendar.meter_id = meters.meter_id
inner join days on calendar.meter_id = days.meter_id and calendar.local_date = days.local_date
where calendar.ts < {{ plus_seconds('meters.as_of', 'meters.horizon_seconds') }}
