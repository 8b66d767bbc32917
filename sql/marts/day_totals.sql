-- One row per meter and day: day_ahead's total and peak, with what their bands are made from.
{{ config(published=false, lookback='1d', lookahead=(var('horizon_seconds') + 86400) ~ 's', batch_by='meter_id') }}

with origins as (
    select issued.meter_id, issued.origin, meters.timezone
    from {{ source('output', 'issued') }} as issued
    inner join {{ source('meters') }} as meters on issued.meter_id = meters.meter_id
    where issued.status = 'current'
),

spans as ({{ day_spans('from origins') }}),

chosen as (
    select * from {{ ref('forecasts') }} semi join spans using (meter_id, origin)
    where status = 'current'
),

measured as (
    select chosen.*, readings.kwh as actual_kwh
    from chosen
    left join {{ ref('readings') }} as readings on chosen.meter_id = readings.meter_id and chosen.ts = readings.ts
)

{{ day_totals('spans', 'measured', kept=('run_id', 'issued_at', 'readings_until')) }}
