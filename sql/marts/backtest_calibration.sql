-- One row per meter or group: the factors that its backtest asks for, on the bands of its days and of a group's steps.
{{ config(materialized='view', published=false) }}

with origins as (
    select backtested.meter_id, backtested.origin, meters.timezone
    from {{ source('output', 'backtested') }} as backtested
    inner join {{ source('meters') }} as meters on backtested.meter_id = meters.meter_id
    where backtested.model = 'ensemble'
    union all
    select group_id, origin, timezone from {{ ref('group_backtests') }}
    where step = 1
),

spans as ({{ day_spans('from origins') }}),

tested as (
    select meter_id, origin, ts, kwh, expected_kwh, p10, p90, actual_kwh from {{ ref('backtests') }}
    where model = 'ensemble'
    union all
    select group_id, origin, ts, kwh, kwh, p10, p90, actual_kwh from {{ ref('group_backtests') }}
),

daily as (
    select meter_id, {{ day_factors() }}
    from ({{ day_totals('spans', 'tested') }})
    group by meter_id
),

scales as (
    select group_id as meter_id, arg_max(factor ** trust, ts) as band_scale
    from ({{ group_scales(ref('group_backtests')) }})
    group by group_id
)

select * from daily full join scales using (meter_id)
