-- One row per meter, local month, tariff and demand charge: its highest import, and what that costs. A tariff that
-- holds for a part of the month charges that share.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}

with shares as (
    select
        days.meter_id,
        date_trunc('month', days.local_date)::date as month,
        days.tariff_id,
        count(*) / sum(count(*)) over (partition by days.meter_id, month) as month_share
    from {{ ref('tariff_days') }} as days
    group by days.meter_id, month, days.tariff_id
),

charges as (
    select tariff_id, 0 as band, demand_per_kw, capacity_kw, excess_per_kw from {{ ref('tariff_terms') }}
    where demand_per_kw > 0 or excess_per_kw > 0
    union all
    select tariff_id, band, demand_per_kw, null, 0 from {{ ref('tariff_bands') }}
    where demand_per_kw > 0
),

peaks as (
    select
        meter_id,
        date_trunc('month', local_date)::date as month,
        tariff_id,
        band,
        max(peak_kw) as peak_kw,
        max(past_peak_kw) as past_peak_kw
    from {{ ref('daily_demand') }}
    group by all
),

demand as (
    select * from peaks
    inner join shares using (meter_id, month, tariff_id)
    inner join charges using (tariff_id, band)
)

select
    *,
    month_share * peak_kw * demand_per_kw as demand_cost,
    {{ demand_cost('peak_kw') }} - demand_cost as excess_cost
from demand
