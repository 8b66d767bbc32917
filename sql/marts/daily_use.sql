-- One row per meter and local day: the energy that was measured. Leave sub-meters out of a total.
{{ config(
    lookback='1d',
    lookahead='2d',
    unique_key=['meter_id', 'local_date'],
    partition_by={'field': 'ts', 'granularity': 'month'}
) }}

with days as (
    select
        readings.meter_id,
        calendar.local_date,
        sum(readings.kwh) as kwh,
        max(readings.kwh) * {{ var('steps_per_hour') }} as peak_kw,
        count(readings.kwh) / {{ var('steps_per_hour') }} as measured_hours,
        any_value(calendar.is_workday) as is_workday
    from {{ ref('readings') }} as readings
    inner join {{ ref('calendar') }} as calendar on readings.meter_id = calendar.meter_id and readings.ts = calendar.ts
    where calendar.ts < (select max(as_of) from {{ source('meters') }})
    group by all
),

-- Converting once per zone, and not once per meter, keeps this quick for a fleet.
midnights as (
    select
        *,
        local_date::timestamp at time zone timezone as starts_at,
        (local_date + 1)::timestamp at time zone timezone as ends_at
    from (select distinct local_date from days)
    cross join (select distinct timezone from {{ source('meters') }})
)

select
    days.meter_id,
    midnights.starts_at as ts,
    days.local_date,
    meters.commodity,
    days.kwh,
    days.peak_kw,
    days.measured_hours,
    days.measured_hours * 3600 >= epoch(midnights.ends_at) - epoch(midnights.starts_at) as is_complete,
    days.is_workday
from days
inner join {{ source('meters') }} as meters on days.meter_id = meters.meter_id
inner join midnights on days.local_date = midnights.local_date and meters.timezone = midnights.timezone
