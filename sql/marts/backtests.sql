-- One row per meter, model, test origin and step, from the newest `train`.
{{ config(materialized='view', lookback='0h', unique_key=['meter_id', 'model', 'origin', 'step']) }}

-- Values keep six digits of their forecast's largest. Further digits are noise, and do not compress.
with forecasts as (
    select
        * replace (coalesce(expected_kwh, kwh) as expected_kwh),
        10 ** greatest(5 - floor(log10(greatest(list_max(p90), -list_min(p10), 1e-6)::double)), 0) as scale
    from {{ source('output', 'backtested') }}
),

steps as (
    select
        run_id,
        meter_id,
        model,
        origin,
        resolution_seconds,
        {%- for column in ('kwh', 'p10', 'p90', 'expected_kwh') %}
        round(unnest({{ column }}) * scale) / scale as {{ column }},
        {%- endfor %}
        generate_subscripts(forecasts.kwh, 1)::integer as step
    from forecasts
),

placed as (
    select *, {{ plus_seconds('origin', '(step - 1) * resolution_seconds') }} as ts from steps
)

select
    placed.meter_id,
    placed.model,
    placed.origin,
    placed.ts,
    placed.step,
    placed.kwh,
    placed.p10,
    placed.p90,
    actuals.kwh as actual_kwh,
    placed.run_id,
    placed.expected_kwh
from placed
left join {{ source('output', 'actuals') }} as actuals on placed.meter_id = actuals.meter_id and placed.ts = actuals.ts
