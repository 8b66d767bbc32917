-- One row per meter: its live forecasts over the last 28 days, beside its backtest and the baselines.
{{ config(unique_key='meter_id') }}

with recent as (
    select
        daily.meter_id,
        count(*) as days,
        weighted_avg(daily.mae, daily.scored) as mae,
        weighted_avg(daily.previous_day_mae, daily.scored) as previous_day_mae,
        weighted_avg(daily.previous_week_mae, daily.scored) as previous_week_mae,
        weighted_avg(daily.coverage, daily.scored) as coverage
    from {{ ref('daily_accuracy') }} as daily
    inner join {{ source('meters') }} as meters on daily.meter_id = meters.meter_id
    where daily.ts >= {{ plus_seconds('meters.as_of', -28 * 86400) }}
    group by daily.meter_id
)

select
    recent.*,
    1 - recent.mae / nullif(least(recent.previous_day_mae, recent.previous_week_mae), 0) as skill,
    metrics.mae as backtest_mae,
    metrics.skill as backtest_skill
from recent
left join {{ ref('metrics') }} as metrics on recent.meter_id = metrics.meter_id and metrics.model = 'ensemble'
