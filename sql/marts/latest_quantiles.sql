-- One row per meter or group, step of its latest forecast, and level in `quantiles` under [project].
{{ config(unique_key=['meter_id', 'ts', 'quantile']) }}

with latest as (
    select meter_id, origin, ts, step from {{ ref('latest_forecasts') }}
    union all
    select group_id, origin, ts, step from {{ ref('group_forecasts') }}
)

select latest.*, quantiles.quantile, quantiles.kwh[latest.step]::double as kwh
from latest
inner join {{ source('output', 'quantiles') }} as quantiles using (meter_id, origin)
order by latest.meter_id, latest.step, quantiles.quantile
