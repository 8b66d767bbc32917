-- One row per meter and local day on which enough of its latest sample paths set a new peak that a tariff charges for.
-- The cost is the mean of what those paths add to the month's bill.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}

with charged as (
    select paths.meter_id, paths.ts, paths.kwh, prices.local_date, prices.currency, demand.* exclude (meter_id)
    from {{ ref('latest_paths') }} as paths
    inner join {{ ref('interval_prices') }} as prices on paths.meter_id = prices.meter_id and paths.ts = prices.ts
    inner join {{ ref('monthly_demand') }} as demand
        on
            prices.meter_id = demand.meter_id
            and prices.tariff_id = demand.tariff_id
            and date_trunc('month', prices.local_date) = demand.month
    where demand.past_peak_kw is not null and (demand.band = 0 or list_contains(prices.demand_bands, demand.band))
),

steps as (
    select
        * exclude (kwh),
        generate_subscripts(kwh, 1) as path,
        unnest(kwh)::double * {{ var('steps_per_hour') }} as kw
    from charged
),

by_band as (
    select
        meter_id,
        local_date,
        currency,
        path,
        band,
        past_peak_kw,
        max(kw) as kw,
        arg_min(ts, (-demand.kw, ts)) as ts,
        greatest(max({{ demand_cost('demand.kw') }} - {{ demand_cost('past_peak_kw') }}), 0) as cost
    from steps as demand
    group by meter_id, local_date, currency, path, band, past_peak_kw
),

by_path as (
    select
        meter_id,
        local_date,
        currency,
        sum(cost) as cost,
        arg_max(ts, by_band.cost) as ts,
        arg_max(kw, by_band.cost) as kw,
        arg_max(past_peak_kw, by_band.cost) as past_peak_kw
    from by_band
    group by meter_id, local_date, currency, path
),

days as (
    select
        meter_id,
        local_date,
        currency,
        avg((by_path.cost > 0)::integer) as chance,
        avg(by_path.cost) filter (where by_path.cost > 0) as cost,
        mode(ts order by ts) filter (where by_path.cost > 0) as likeliest_ts,
        median(kw) filter (where by_path.cost > 0) as peak_kw,
        mode(past_peak_kw) filter (where by_path.cost > 0) as peak_limit_kw
    from by_path
    group by all
)

select
    * exclude (local_date, likeliest_ts),
    'monthly_peak' as kind,
    local_date::varchar as occasion,
    likeliest_ts as ts,
    {{ plus_seconds('likeliest_ts', var('resolution_seconds')) }} as ends_at,
    printf(
        '%.0f%% chance of a new monthly peak on %s, of about %.1f kW against %.1f kW so far.',
        100 * chance, local_date::varchar, peak_kw, peak_limit_kw
    ) as message
from days
where chance >= {{ var('alert_monthly_peak_chance', 0.25) }}
