-- One row per meter and UTC day: how the live forecasts for that day did. miss_deciles are the errors in units
-- of the band as calibrated, from which the next band is scaled.
{{ config(
    lookback='0h',
    lookahead='1d',
    unique_key=['meter_id', 'ts'],
    partition_by={'field': 'ts', 'granularity': 'day'},
    batch_by='meter_id',
    before_forecasts=true
) }}

-- A band is calibrated before it is raised to zero, so its misses are measured before that too.
with steps as (
    select
        meter_id,
        band_scale,
        {{ plus_seconds('origin', '(generate_subscripts(issued.kwh, 1) - 1) * resolution_seconds') }} as ts,
        {%- for column in ('kwh', 'p10', 'p90') %}
        unnest(issued.{{ column }})::double as {{ column }},
        unnest(coalesce(issued.unfloored_{{ column }}, issued.{{ column }}))::double as unfloored_{{ column }},
        {%- endfor %}
        unnest(previous_day_kwh)::double as previous_day_kwh,
        unnest(previous_week_kwh)::double as previous_week_kwh
    from {{ source('output', 'issued') }} as issued
    where status = 'current'
),

scored as (
    select
        steps.*,
        readings.kwh as actual_kwh,
        steps.band_scale * {{ band_miss('readings.kwh', 'unfloored_kwh', 'unfloored_p10', 'unfloored_p90') }} as miss
    from steps
    inner join {{ ref('readings') }} as readings on steps.meter_id = readings.meter_id and steps.ts = readings.ts
    where readings.kwh is not null
)

select
    meter_id,
    {{ utc_day('ts') }} as ts,
    count(*) as scored,
    avg(actual_kwh) as mean_actual_kwh,
    avg(abs(kwh - actual_kwh)) as mae,
    avg(kwh - actual_kwh) as bias,
    avg(abs(previous_day_kwh - actual_kwh)) as previous_day_mae,
    avg(abs(previous_week_kwh - actual_kwh)) as previous_week_mae,
    avg((actual_kwh between p10 and p90)::integer) as coverage,
    {{ deciles('miss') }} as miss_deciles
from scored
group by all
