-- One row per meter and interval, with gaps of up to six hours bridged linearly. A bridged value is known when
-- its gap closes. A longer gap, or one that is still open, holds load_filled's value.
{{ config(materialized='view', lookback='7h', lookahead='7h') }}
{% set step = var('resolution_seconds') %}

with bridges as (
    select
        gaps.meter_id,
        gaps.ts,
        ahead.known_at,
        behind.kwh
        + (ahead.kwh - behind.kwh) * (epoch(gaps.ts) - epoch(behind.ts)) / (epoch(ahead.ts) - epoch(behind.ts)) as kwh
    from {{ ref('gaps') }} as gaps
    inner join {{ ref('load_filled') }} as behind
        on gaps.meter_id = behind.meter_id and {{ plus_seconds('gaps.first_ts', -step) }} = behind.ts
    inner join {{ ref('load_filled') }} as ahead
        on gaps.meter_id = ahead.meter_id and {{ plus_seconds('gaps.last_ts', step) }} = ahead.ts
    where epoch(gaps.last_ts) - epoch(gaps.first_ts) < 6 * 3600 and ahead.kwh is not null
)

select
    filled.meter_id,
    filled.ts,
    coalesce(bridges.known_at, filled.known_at) as known_at,
    coalesce(bridges.kwh, filled.kwh) as kwh,
    bridges.kwh is not null as is_bridged
from {{ ref('load_filled') }} as filled
left join bridges on filled.meter_id = bridges.meter_id and filled.ts = bridges.ts
