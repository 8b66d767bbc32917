-- One row per meter and origin: the last 25 hours of load, oldest first. A gap is bridged linearly once it has
-- closed, and until then holds load_filled's values.
{% set lags = var('valladolid_lags', steps(25) | int) %}
{{ config(
    recipe='valladolid',
    materialized='view',
    lookback=lags * var('resolution_seconds') ~ 's',
    estimates_load=true,
    standard_columns='*'
) }}

with windows as (
    select
        filled.meter_id,
        {{ origins('filled.') }} as origin,
        list({ 'open': filled.kwh, 'closed': bridged.kwh, 'closes': bridged.known_at }) over (
            partition by filled.meter_id order by filled.ts rows {{ lags - 1 }} preceding
        ) as loads
    from {{ ref('load_filled') }} as filled
    inner join {{ ref('load_interpolated') }} as bridged on filled.meter_id = bridged.meter_id and filled.ts = bridged.ts
    where filled.kwh is not null
)

select
    meter_id,
    origin,
    [if(lag.closes <= origin, lag.closed, lag.open) for lag in loads] as lags_kwh
from windows
