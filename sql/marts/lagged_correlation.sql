-- One row per meter, model and lag in steps: the correlation of the last step's forecasts with the load that long
-- before their targets. It should peak at 0. A peak at one day means that the model echoes yesterday.
{{ config(materialized='view', published=false) }}
{% set longest = [var('horizon_steps'), var('steps_per_day')] | max * 5 // 4 %}

with lagged as (
    select
        meter_id,
        model,
        ts,
        kwh,
        unnest(range(-{{ longest }}, {{ longest + 1 }}))::integer as lag
    from {{ ref('backtests') }}
    where step = {{ var('horizon_steps') }}
)

select
    lagged.meter_id,
    lagged.model,
    lagged.lag,
    nullif(corr(lagged.kwh, actuals.kwh), 'nan') as correlation
from lagged
inner join {{ source('output', 'actuals') }} as actuals
    on
        lagged.meter_id = actuals.meter_id
        and {{ plus_seconds('lagged.ts', '-lagged.lag * ' ~ var('resolution_seconds')) }} = actuals.ts
group by all
