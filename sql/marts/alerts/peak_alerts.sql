-- One row per meter or group and local day on which its latest forecast may pass its peak limit.
{{ config(materialized='view', published=false) }}

with forecasts as (
    select meter_id, ts, kwh, p10, p90 from {{ ref('latest_forecasts') }}
    union all
    select group_id, ts, kwh, p10, p90 from {{ ref('group_forecasts') }}
),

limits as (
    select distinct meter_id, timezone, peak_limit_kw from {{ ref('alert_subjects') }}
    where peak_limit_kw is not null
),

steps as (
    select
        *,
        (ts at time zone timezone)::date as local_date,
        {{ chance_above('peak_limit_kw / ' ~ var('steps_per_hour')) }} as step_chance
    from forecasts
    inner join limits using (meter_id)
),

-- A day's errors move together, so its likeliest interval's chance is the day's. Backtests bear that out.
days as (
    select
        meter_id,
        local_date,
        peak_limit_kw,
        arg_min(ts, (-step_chance, ts)) as likeliest_ts,
        arg_min(kwh, (-step_chance, ts)) * {{ var('steps_per_hour') }} as peak_kw,
        max(step_chance) as chance
    from steps
    group by meter_id, local_date, peak_limit_kw
)

select
    meter_id,
    'peak' as kind,
    local_date::varchar as occasion,
    likeliest_ts as ts,
    {{ plus_seconds('likeliest_ts', var('resolution_seconds')) }} as ends_at,
    chance,
    peak_kw,
    peak_limit_kw,
    printf(
        '%.0f%% chance of passing %g kW on %s. The forecast is %.1f kW.',
        100 * chance, peak_limit_kw, local_date::varchar, peak_kw
    ) as message
from days
where chance >= {{ var('alert_peak_chance', 0.1) }}
