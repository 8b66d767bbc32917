-- One row per meter and origin: the load's mean and spread over a day, its range over six days (576 values at
-- 15 minutes), its change in a day, and its first and second differences over eight hours (32 values).
{{ config(recipe='t96', lookback='6d', standard_columns='*') }}

select
    meter_id,
    {{ origins() }} as origin,
    avg(kwh) over last_day as day_mean_kwh,
    stddev_pop(kwh) over last_day as day_deviation,
    min(kwh) over six_days as six_day_min_kwh,
    max(kwh) over six_days as six_day_max_kwh,
    kwh - lag(kwh, {{ steps(24) }}) over in_order as daily_difference,
    kwh - lag(kwh, {{ steps(8) }}) over in_order as momentum,
    kwh - 2 * lag(kwh, {{ steps(8) }}) over in_order + lag(kwh, {{ steps(16) }}) over in_order as force
from {{ ref('load_filled') }}
where kwh is not null
window
    in_order as (partition by meter_id order by ts),
    last_day as (partition by meter_id order by ts rows {{ var('steps_per_day') - 1 }} preceding),
    six_days as (partition by meter_id order by ts rows {{ 6 * var('steps_per_day') - 1 }} preceding)
