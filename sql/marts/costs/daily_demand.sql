-- One row per meter, local day and demand charge: the highest import that it applies to. Band 0 is the whole day.
-- ts is the date at 00:00 UTC.
{{ config(published=false, lookback='2d', lookahead='2d', batch_by='meter_id', enabled=var('declared_tariffs') | length > 0) }}

with intervals as (
    select
        prices.meter_id,
        prices.local_date,
        prices.tariff_id,
        prices.demand_bands,
        estimates.basis = 'forecast' as is_forecast,
        greatest(max(estimates.kwh), 0) * {{ var('steps_per_hour') }} as kw
    from {{ ref('best_estimates') }} as estimates
    inner join {{ ref('interval_prices') }} as prices on estimates.meter_id = prices.meter_id and estimates.ts = prices.ts
    semi join {{ source('meters') }} as meters on estimates.meter_id = meters.meter_id and meters.commodity != 'generation'
    group by all
)

select
    meter_id,
    make_timestamptz(epoch_us(local_date)) as ts,
    local_date,
    tariff_id,
    band,
    max(kw) as peak_kw,
    max(kw) filter (where not is_forecast) as past_peak_kw
from (select *, unnest(list_append(demand_bands, 0)) as band from intervals)
group by all
