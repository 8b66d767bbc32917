-- One row per meter and local month: its bill, which monthly_cost publishes and the report reads.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}

with months as (
    select
        meter_id,
        date_trunc('month', local_date)::date as month,
        {{ one_currency('days.currency') }} as currency,
        {%- for column in ('energy_cost', 'export_credit', 'standing_cost', 'capacity_cost') %}
        {{ money(column, 'days.currency') }} as {{ column }},
        {%- endfor %}
        sum(import_kwh) as import_kwh,
        sum(export_kwh) as export_kwh,
        max(peak_kw) as peak_kw,
        {{ whole_sum('kg_co2') }} as kg_co2,
        sum(estimated_intervals) / sum(intervals) as estimated_share,
        max(local_date) as last_date,
        case
            when count(tariff_id) < count(*)
                then 'No tariff applies on ' || min(local_date) filter (where tariff_id is null) || '.'
            when min(days.currency) != max(days.currency) then 'Its tariffs are in different currencies.'
            when count(cost) < count(*)
                then 'An interval of ' || min(local_date) filter (where cost is null) || ' has no price.'
        end as message
    from {{ ref('daily_charges') }} as days
    group by meter_id, month
),

demand as (
    select meter_id, month, sum(demand_cost) as demand_cost, sum(excess_cost) as excess_cost
    from {{ ref('monthly_demand') }}
    group by all
),

parts as (
    select
        months.*,
        if(months.currency is null, null, coalesce(demand.demand_cost, 0)) as demand_cost,
        if(months.currency is null, null, coalesce(demand.excess_cost, 0)) as excess_cost
    from months
    left join demand using (meter_id, month)
)

select
    meter_id,
    month,
    currency,
    energy_cost - export_credit + standing_cost + capacity_cost + demand_cost + excess_cost as cost,
    energy_cost,
    export_credit,
    standing_cost,
    capacity_cost,
    demand_cost,
    excess_cost,
    import_kwh,
    export_kwh,
    peak_kw,
    kg_co2,
    estimated_share,
    last_date,
    message
from parts
