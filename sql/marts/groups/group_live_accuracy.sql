-- One row per group: its live forecasts over the last 28 days, beside its backtest and the baselines.
{{ config(unique_key='group_id') }}

with recent as (
    select
        group_id,
        count(distinct {{ utc_day('ts') }}) as days,
        avg(abs(kwh - actual_kwh)) as mae,
        avg(kwh - actual_kwh) as bias,
        avg(abs(previous_day_kwh - actual_kwh)) as previous_day_mae,
        avg(abs(previous_week_kwh - actual_kwh)) as previous_week_mae,
        avg((actual_kwh between p10 and p90)::integer) as coverage
    from {{ ref('group_forecast_history') }}
    where
        actual_kwh is not null
        and ts >= (select {{ plus_seconds('max(as_of)', -28 * 86400) }} from {{ source('meters') }})
    group by group_id
)

select
    recent.*,
    1 - recent.mae / nullif(least(recent.previous_day_mae, recent.previous_week_mae), 0) as skill,
    metrics.mae as backtest_mae
from recent
left join {{ ref('group_metrics') }} as metrics on recent.group_id = metrics.group_id
