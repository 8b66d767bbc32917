-- One row per meter with live forecasts: whether its errors, or its level of use, have left their usual range.
-- Both are judged on the last five whole days, so one odd day is not enough.
-- A day counts only if the calendars have it as they had most of the same weekdays before, which a half term is not.
{{ config(unique_key='meter_id') }}

with periods as (
    select meters.meter_id, periods.day, list(distinct periods.name order by periods.name) as names
    from {{ source('periods') }} as periods
    inner join {{ source('meters') }} as meters on coalesce(periods.meter_id, meters.meter_id) = meters.meter_id
    where periods.day between meters.as_of::date - 50 and meters.as_of::date
    group by all
),

days as (
    select
        calendar.meter_id,
        (epoch_us(meters.as_of) // 1000000 - meters.delay_seconds) // 86400 - epoch_us(calendar.ts) // 86400000000 as age,
        concat(calendar.is_closed, periods.names::varchar) as kind,
        daily.mae,
        daily.mean_actual_kwh
    from {{ ref('calendar_days') }} as calendar
    inner join {{ source('meters') }} as meters on calendar.meter_id = meters.meter_id
    left join periods on calendar.meter_id = periods.meter_id and calendar.local_date = periods.day
    left join {{ ref('daily_accuracy') }} as daily on calendar.meter_id = daily.meter_id and calendar.ts = daily.ts
    where calendar.ts between {{ plus_seconds('meters.as_of', '-meters.delay_seconds - 35 * 86400') }} and meters.as_of
),

usual as (
    select
        recent.meter_id,
        recent.age,
        recent.mae,
        recent.mean_actual_kwh,
        median(earlier.mean_actual_kwh) filter (where earlier.kind = recent.kind) as usual_kwh
    from days as recent
    left join days as earlier on recent.meter_id = earlier.meter_id and earlier.age - recent.age in (7, 14, 21, 28)
    where recent.age between 1 and 5 and recent.mae is not null
    group by all
    having coalesce(avg((earlier.kind = recent.kind)::integer), 1) >= 0.5
),

judged as (
    select
        usual.meter_id,
        count(*) as days,
        avg(usual.mae) as recent_mae,
        any_value(trained.validation_mae) as validation_mae,
        median(usual.mean_actual_kwh - usual.usual_kwh) as shift_kwh,
        avg(abs(usual.usual_kwh)) as usual_kwh
    from usual
    inner join {{ source('output', 'serving') }} as serving on usual.meter_id = serving.meter_id
    inner join {{ source('output', 'trained') }} as trained on serving.meter_id = trained.meter_id and serving.run_id = trained.run_id
    group by usual.meter_id
)

select
    *,
    recent_mae / nullif(validation_mae, 0) as error_ratio,
    shift_kwh / nullif(usual_kwh, 0) as level_shift,
    days >= 4 and coalesce(
        error_ratio > {{ var('drift_error_ratio', 3) }}
        or (abs(level_shift) > {{ var('drift_level_shift', 0.25) }} and error_ratio > 1.5),
        false
    ) as is_drifting
from judged
