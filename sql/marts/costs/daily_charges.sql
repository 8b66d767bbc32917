-- One row per meter and local day: its best estimates, priced. Demand is charged by the month, so it is not here.
-- ts is the date at 00:00 UTC.
{{ config(published=false, lookback='2d', lookahead='2d', batch_by='meter_id', enabled=var('declared_tariffs') | length > 0) }}

with intervals as (
    select
        estimates.meter_id,
        calendar.local_date,
        estimates.basis,
        -- What a generation meter counts is fed in.
        if(meters.commodity = 'generation', -greatest(estimates.kwh, 0), estimates.kwh) as net_kwh,
        greatest(net_kwh, 0) as import_kwh,
        greatest(-net_kwh, 0) as export_kwh,
        prices.* exclude (meter_id, ts, local_date)
    from {{ ref('best_estimates') }} as estimates
    inner join {{ ref('calendar') }} as calendar on estimates.meter_id = calendar.meter_id and estimates.ts = calendar.ts
    inner join {{ source('meters') }} as meters on estimates.meter_id = meters.meter_id
    left join {{ ref('interval_prices') }} as prices on estimates.meter_id = prices.meter_id and estimates.ts = prices.ts
),

days as (
    select
        meter_id,
        local_date,
        any_value(tariff_id) as tariff_id,
        count(*) as intervals,
        count(*) filter (where basis != 'measured') as estimated_intervals,
        sum(import_kwh) as import_kwh,
        sum(export_kwh) as export_kwh,
        {{ whole_sum('if(import_kwh > 0, import_kwh * per_kwh, 0)') }} as energy_cost,
        {{ whole_sum('if(export_kwh > 0, export_kwh * export_per_kwh, 0)') }} as export_credit,
        {{ whole_sum('if(import_kwh > 0, import_kwh * kg_co2_per_kwh, 0)') }} as kg_co2,
        max(import_kwh) * {{ var('steps_per_hour') }} as peak_kw
    from intervals
    group by meter_id, local_date
)

select
    make_timestamptz(epoch_us(days.local_date)) as ts,
    days.* replace (
        {%- for column in ('energy_cost', 'export_credit', 'kg_co2') %}
        if(days.tariff_id is null, null, days.{{ column }}) as {{ column }},
        {%- endfor %}
    ),
    terms.currency,
    terms.standing_per_day as standing_cost,
    coalesce(terms.capacity_kw, 0) * terms.capacity_per_kw_day as capacity_cost,
    days.energy_cost - days.export_credit + standing_cost + capacity_cost as cost
from days
left join {{ ref('tariff_terms') }} as terms on days.tariff_id = terms.tariff_id
