-- One row per meter and origin: the newest load, and its statistics over the last day and week.
{{ config(
    materialized='view',
    lookback='7d',
    estimates_load=true,
    standard_columns=['last_kwh', 'day_mean_kwh', 'day_min_kwh', 'day_max_kwh', 'week_mean_kwh']
) }}

select
    meter_id,
    {{ origins() }} as origin,
    kwh as last_kwh,
    avg(kwh) over last_day as day_mean_kwh,
    min(kwh) over last_day as day_min_kwh,
    max(kwh) over last_day as day_max_kwh,
    avg(kwh) over last_week as week_mean_kwh
from {{ ref('load_filled') }}
where kwh is not null
window
    last_day as (partition by meter_id order by ts rows {{ 24 * var('steps_per_hour') - 1 }} preceding),
    last_week as (partition by meter_id order by ts rows {{ 168 * var('steps_per_hour') - 1 }} preceding)
