-- One row per meter and day: energy, peak demand and cost, with bands, as forecast by day_ahead_hour. The span is the
-- next calendar day where the horizon reaches that far, and otherwise the 24 hours from the origin.
{{ config(lookback='0h', lookahead=var('horizon_seconds') ~ 's', unique_key=['meter_id', 'origin']) }}

with steps as (
    select
        profile.* exclude (kwh),
        profile.kwh as median_kwh,
        profile.expected_kwh as kwh,
        greatest(-profile.expected_kwh, 0) as export_kwh,
        readings.kwh as actual_kwh,
        {{ energy_cost('profile.expected_kwh') }} + prices.fixed_cost as cost,
        prices.currency
    from {{ ref('day_ahead_profile') }} as profile
    left join {{ ref('readings') }} as readings on profile.meter_id = readings.meter_id and profile.ts = readings.ts
    left join {{ ref('interval_prices') }} as prices on profile.meter_id = prices.meter_id and profile.ts = prices.ts
),

days as (
    select meter_id, origin, local_date, starts_at, ends_at, run_id, reading_age_hours, {{ day_totals('median_kwh') }}
    from steps
    group by meter_id, origin, local_date, starts_at, ends_at, run_id, reading_age_hours
),

costs as (
    select
        meter_id,
        origin,
        list_aggregate(costs, 'quantile_cont', 0.1) as p10,
        list_aggregate(costs, 'quantile_cont', 0.9) as p90
    from {{ ref('day_path_costs') }}
)

select
    days.meter_id,
    {{ day_columns('run_id') }}
from days
left join {{ source('output', 'issued') }} as bands
    on
        days.meter_id = bands.meter_id
        and days.origin = bands.origin
        and days.starts_at = bands.day_starts_at
        and bands.status = 'current'
left join costs on days.meter_id = costs.meter_id and days.origin = costs.origin
