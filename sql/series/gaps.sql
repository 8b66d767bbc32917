-- One row per meter and interval with no usable reading, with the run of such intervals that it is in.
{% set step = var('resolution_seconds') %}

with unusable as (
    select
        meter_id,
        ts,
        epoch_us(ts) // {{ step * 1000000 }} - row_number() over (partition by meter_id order by ts) as run
    from {{ ref('readings') }}
    where usable_kwh is null
)

select
    meter_id,
    ts,
    min(ts) over same_run as first_ts,
    max(ts) over same_run as last_ts
from unusable
window same_run as (partition by meter_id, run)
