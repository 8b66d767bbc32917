-- One row per station, variable, interval and forecast of it, with the origins for which it is the newest.
{{ config(lookback='0h', enabled=var('forecast_variables') | length > 0) }}
{% set step = var('resolution_seconds') * 1000000 %}
{% set horizon = var('horizon_seconds') * 1000000 %}

with clock as (
    select epoch_us(min(first_ts)) % {{ step }} as phase from {{ source('meters') }}
),

on_grid as (
    select
        station,
        variable,
        value,
        is_stand_in,
        issued_at,
        (epoch_us(known_at) - phase + {{ step - 1 }}) // {{ step }} * {{ step }} + phase as known,
        unnest(range(
            (epoch_us(ts) - phase + {{ step - 1 }}) // {{ step }} * {{ step }} + phase, epoch_us(until), {{ step }}
        )) as target
    from {{ source('weather') }} cross join clock
    where issued_at is not null
),

in_force as (
    select
        *,
        -- One interval more than the horizon needs, for features about the instant at which the horizon ends.
        greatest(known, target - {{ horizon }}) as opens,
        least(lead(known) over by_target, target + {{ step }}) as closes
    from on_grid
    window by_target as (partition by station, variable, target order by known, issued_at, value)
)

select
    station,
    variable,
    make_timestamptz(target) as ts,
    make_timestamptz(opens) as first_origin,
    make_timestamptz(closes) as replaced_at,
    value,
    is_stand_in
from in_force
where opens < closes
