-- One row per alert: a peak limit that may be passed within the horizon, use well outside the forecast band in
-- the last 30 days, or a meter that has gone silent.
{{ config(materialized='view') }}
{% set per_hour = var('steps_per_hour') %}

-- A logistic curve through p10, kwh and p90 gives each interval's chance. Errors within a horizon move together,
-- so the likeliest interval's chance is much nearer the truth than one that takes them as independent.
with chances as (
    select
        forecasts.meter_id,
        forecasts.ts,
        forecasts.kwh * {{ per_hour }} as peak_kw,
        meters.peak_limit_kw,
        meters.peak_limit_kw / {{ per_hour }} - forecasts.kwh as room_kwh,
        room_kwh / greatest(if(room_kwh > 0, forecasts.p90 - forecasts.kwh, forecasts.kwh - forecasts.p10), 1e-9)
            as room,
        1 / (1 + 9 ** least(room, 20)) as chance
    from {{ ref('latest_forecasts') }} as forecasts
    inner join {{ ref('meters') }} as meters on forecasts.meter_id = meters.meter_id
    where meters.peak_limit_kw is not null
    qualify row_number() over (partition by forecasts.meter_id order by room, forecasts.ts) = 1
),

-- The earliest forecast is the yardstick, because later ones have already adapted to the fault.
outside as (
    select
        compared.meter_id,
        compared.ts,
        compared.error_kwh,
        if(compared.error_kwh < 0, 'high_use', 'low_use') as kind,
        abs(compared.error_kwh)
        / greatest(if(compared.error_kwh < 0, compared.p90 - compared.kwh, compared.kwh - compared.p10), 1e-9) as miss,
        compared.is_in_band,
        avg(abs(compared.kwh)) over (partition by compared.meter_id) * {{ steps(24) }} as day_kwh
    from {{ ref('forecast_vs_actual') }} as compared
    inner join {{ source('meters') }} as clocks on compared.meter_id = clocks.meter_id
    where compared.ts >= {{ plus_seconds('clocks.as_of', -30 * 86400) }} and compared.quality != 'spread'
    qualify not compared.is_in_band
),

episodes as (
    select
        meter_id,
        kind,
        min(ts) as ts,
        {{ plus_seconds('max(ts)', var('resolution_seconds')) }} as ends_at,
        count(*) / {{ per_hour }} as hours,
        -sum(error_kwh) as excess_kwh
    from (
        select
            *,
            epoch(ts)::bigint // {{ var('resolution_seconds') }}
            - row_number() over (partition by meter_id, kind order by ts) as run
        from outside
    )
    group by meter_id, kind, run
    having
        max(miss) >= {{ var('alert_band_widths', 3) }}
        and abs(sum(error_kwh)) >= {{ var('alert_day_share', 0.05) }} * max(day_kwh)
),

raised as (
    select
        meter_id,
        'peak' as kind,
        ts,
        {{ plus_seconds('ts', var('resolution_seconds')) }} as ends_at,
        chance,
        peak_kw,
        peak_limit_kw,
        printf('%.0f%% chance of passing %g kW. The forecast is %.1f kW.', 100 * chance, peak_limit_kw, peak_kw)
            as message
    from chances
    where chance >= {{ var('alert_peak_chance', 0.1) }}
    union all by name
    select
        * exclude (hours),
        printf('Used %.1f kWh %s than forecast in %g h.', abs(excess_kwh), if(excess_kwh > 0, 'more', 'less'), hours)
            as message
    from episodes
    union all by name
    select
        meter_id,
        'silent' as kind,
        {{ plus_seconds('last_reading_ts', var('resolution_seconds')) }} as ts,
        coalesce(printf('Readings are %.0f h overdue.', hours_overdue), 'It has no whole reading yet.') as message
    from {{ ref('meter_status') }}
    where is_stale
)

select
    raised.meter_id,
    raised.kind,
    raised.ts,
    raised.ends_at,
    raised.chance,
    raised.peak_kw,
    raised.peak_limit_kw,
    raised.excess_kwh,
    meters.is_stale,
    raised.message
from raised
inner join {{ ref('meters') }} as meters on raised.meter_id = meters.meter_id
