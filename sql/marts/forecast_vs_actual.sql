-- One row per meter and interval that was forecast live: its earliest and its latest forecast beside the reading.
{{ config(lookback='0h') }}

-- Where two model versions forecast from one origin, the later one stands.
with ranked as (
    select
        *,
        -- A step outweighs any issue time, and one number is far quicker to compare than a pair.
        step * (1::bigint << 52) as lead_rank,
        epoch_us(issued_at) as issue_rank
    from {{ ref('forecasts') }}
),

ends as (
    select
        meter_id,
        ts,
        min(origin) as forecast_origin,
        max(step) as step,
        arg_max(kwh, issue_rank + lead_rank) as kwh,
        arg_max(p10, issue_rank + lead_rank) as p10,
        arg_max(p90, issue_rank + lead_rank) as p90,
        arg_max(kwh, issue_rank - lead_rank) as latest_kwh
    from ranked
    group by meter_id, ts
)

select
    ends.*,
    readings.kwh as actual_kwh,
    ends.kwh - readings.kwh as error_kwh,
    readings.kwh between ends.p10 and ends.p90 as is_in_band,
    readings.quality
from ends
left join {{ ref('readings') }} as readings on ends.meter_id = readings.meter_id and ends.ts = readings.ts
