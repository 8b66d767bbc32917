-- One row per meter and model: its scores on every measured value of the test period.
{{ config(unique_key=['meter_id', 'model']) }}

with scored as (
    select
        meter_id,
        model,
        run_id,
        {{ scores() }}
    from {{ ref('backtests') }}
    where actual_kwh is not null
    group by meter_id, model, run_id
)

select
    scored.* exclude (run_id),
    {{ skill('scored.meter_id') }} as skill,
    coalesce(trained.uses_stand_in_weather, false) as uses_stand_in_weather,
    scored.run_id
from scored
left join {{ source('output', 'trained') }} as trained on scored.run_id = trained.run_id and scored.meter_id = trained.meter_id
