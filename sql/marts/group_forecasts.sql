-- One row per group and interval that all of its meters' latest forecasts cover. kwh is their sum. The band is the
-- share of the sum of their bands that held 80% of the group's own validation errors.
with sizes as (
    select group_id, count(*) as meters from {{ source('groups') }}
    group by group_id
),

sums as (
    select
        members.group_id,
        forecasts.ts,
        max(forecasts.origin) as origin,
        max(forecasts.step) as step,
        count(*) as meters,
        sum(forecasts.kwh) as kwh,
        sum(forecasts.kwh - forecasts.p10) as below_kwh,
        sum(forecasts.p90 - forecasts.kwh) as above_kwh,
        bool_or(forecasts.is_stale) as is_stale
    from {{ ref('latest_forecasts') }} as forecasts
    inner join {{ source('groups') }} as members on forecasts.meter_id = members.meter_id
    group by all
)

select
    sums.group_id,
    sums.origin,
    sums.ts,
    sums.step,
    sums.kwh,
    sums.kwh - sums.below_kwh * coalesce(bands.below[sums.step], 1) as p10,
    sums.kwh + sums.above_kwh * coalesce(bands.above[sums.step], 1) as p90,
    sums.is_stale
from sums
semi join sizes using (group_id, meters)
left join {{ source('group_bands') }} as bands on sums.group_id = bands.group_id
