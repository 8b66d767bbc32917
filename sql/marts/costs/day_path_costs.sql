-- One row per meter and row of day_ahead that has sample paths and prices: what the day costs on each path.
{{ config(published=false, lookback='0h', lookahead=var('horizon_seconds') ~ 's', batch_by='meter_id') }}

with steps as (
    select
        paths.meter_id,
        paths.origin,
        (epoch(profile.ends_at) - epoch(profile.starts_at)) / {{ var('resolution_seconds') }} as steps,
        generate_subscripts(paths.kwh, 1) as path,
        unnest(paths.kwh)::double as path_kwh,
        prices.* exclude (meter_id, ts, local_date, demand_bands)
    from {{ source('output', 'paths') }} as paths
    inner join {{ ref('day_ahead_profile') }} as profile using (meter_id, origin, ts)
    inner join {{ ref('interval_prices') }} as prices on paths.meter_id = prices.meter_id and paths.ts = prices.ts
),

days as (
    select meter_id, origin, path, {{ whole_sum(energy_cost('path_kwh', 'steps') ~ ' + fixed_cost') }} as cost
    from steps
    group by meter_id, origin, path, steps.steps
    having count(*) = steps.steps
)

select meter_id, origin, list(cost order by path) as costs
from days
group by meter_id, origin
having count(cost) = count(*)
