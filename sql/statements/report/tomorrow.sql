-- One row per total: its forecast for the day after the newest origin, in zone $1. Where the horizon ends sooner,
-- it is for the 24 hours from that origin. Only meters that are forecast for all of the span are added up.
with totals as ({totals}),

newest as (
    select
        max(origin) as origin,
        max(ts) + to_minutes((select any_value(resolution_minutes) from totals)) as reach,
        (max(origin) at time zone $1)::date + 1 as tomorrow
    from latest_forecasts
),

span as (
    select
        (tomorrow + 1)::timestamp at time zone $1 <= reach as is_whole_day,
        if(is_whole_day, tomorrow::timestamp at time zone $1, origin) as starts_at,
        if(is_whole_day, (tomorrow + 1)::timestamp at time zone $1, least(origin + interval 24 hours, reach)) as ends_at
    from newest
),

covered as (
    select totals.*, forecasts.ts, forecasts.expected_kwh as kwh
    from totals
    inner join latest_forecasts as forecasts using (meter_id)
    inner join span on forecasts.ts >= span.starts_at and forecasts.ts < span.ends_at
    qualify
        sum(totals.resolution_minutes * 60) over (partition by totals.total, totals.is_group, totals.meter_id)
        = epoch(span.ends_at) - epoch(span.starts_at)
),

sums as (
    select total, is_group, ts, sum(kwh) as kwh, sum(kwh * 60 / resolution_minutes) as kw, count(*) as meters
    from covered
    group by all
),

days as (
    select total, is_group, sum(kwh) as kwh, max(kw) as peak_kw, arg_max(ts, kw) as peak_at, max(meters) as meters
    from sums
    group by all
)

select
    total,
    is_group,
    totals.commodity,
    days.kwh,
    days.peak_kw,
    strftime(days.peak_at at time zone $1, '%H:%M') as peak_at,
    coalesce(days.meters, 0) as meters,
    count(*) as all_meters,
    bool_or(totals.is_stale) as is_stale,
    span.is_whole_day,
    span.starts_at at time zone $1 as starts_at,
    (epoch(span.ends_at) - epoch(span.starts_at)) / 3600 as hours
from totals
left join days using (total, is_group)
cross join span
group by all
order by is_group, total
