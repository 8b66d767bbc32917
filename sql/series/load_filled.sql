-- One row per meter and interval, with gaps filled from the past only. kwh is NULL where it is not yet known.
{{ config(materialized='view', lookback='0h', cut_by='checks/cut_load_filled') }}
{% set step = var('resolution_seconds') %}

with loads as (
    select meter_id, ts, usable_kwh as kwh, false as is_filled
    from {{ ref('readings') }}
    where usable_kwh is not null
    union all
    select readings.meter_id, readings.ts, fills.kwh, fills.kwh is not null as is_filled
    from {{ ref('readings') }} as readings
    left join {{ ref('gap_fills') }} as fills on readings.meter_id = fills.meter_id and readings.ts = fills.ts
    where readings.usable_kwh is null
    union all
    select meter_id, ts, null as kwh, false as is_filled
    from {{ ref('grid') }}
    where not is_known
)

select
    loads.meter_id,
    loads.ts,
    {{ known_at('loads.ts', step) }} as known_at,
    {%- if var('arrival_times') %}
    {{ known_at('loads.ts', 2 * step) }} as next_known_at,
    {%- endif %}
    loads.kwh,
    loads.is_filled
from loads
inner join {{ source('meters') }} as meters on loads.meter_id = meters.meter_id
