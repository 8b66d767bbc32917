-- One row per meter, model, breakdown and place in it: the test scores by the target's local hour, weekday (1 is
-- Monday), month and ISO week, by the origin's local hour, and by step.
{{ config(materialized='view', published=false) }}

with placed as (
    select
        backtests.*,
        targets.local_hour,
        targets.weekday,
        month(targets.local_date) as month_of_year,
        week(targets.local_date) as week_of_year,
        origins.local_hour as origin_hour
    from {{ ref('backtests') }} as backtests
    inner join {{ ref('calendar') }} as targets on backtests.meter_id = targets.meter_id and backtests.ts = targets.ts
    inner join {{ ref('calendar') }} as origins on backtests.meter_id = origins.meter_id and backtests.origin = origins.ts
    where backtests.actual_kwh is not null
)

select
    meter_id,
    model,
    case
        when local_hour is not null then 'hour'
        when weekday is not null then 'weekday'
        when month_of_year is not null then 'month'
        when week_of_year is not null then 'week'
        when origin_hour is not null then 'origin_hour'
        else 'step'
    end as breakdown,
    coalesce(local_hour, weekday, month_of_year, week_of_year, origin_hour, step)::integer as place,
    {{ scores() }}
from placed
group by meter_id, model, grouping sets (local_hour, weekday, month_of_year, week_of_year, origin_hour, step)
