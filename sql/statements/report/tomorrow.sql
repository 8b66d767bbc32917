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

steps as (
    select
        forecasts.meter_id,
        forecasts.origin,
        forecasts.issued_at,
        forecasts.ts,
        forecasts.expected_kwh as kwh,
        prices.* exclude (meter_id, ts)
    from latest_forecasts as forecasts
    inner join span on forecasts.ts >= span.starts_at and forecasts.ts < span.ends_at
    inner join meters using (meter_id)
    left join interval_prices as prices on forecasts.meter_id = prices.meter_id and forecasts.ts = prices.ts
    qualify
        sum(meters.resolution_minutes * 60) over (partition by forecasts.meter_id) = epoch(span.ends_at) - epoch(span.starts_at)
),

sums as (
    select
        total,
        level,
        ts,
        count(*) as meters,
        sum(steps.kwh) as kwh,
        sum(steps.kwh * 60 / resolution_minutes) as kw,
        sum(greatest(-steps.kwh, 0)) as export_kwh,
        count(if(steps.kwh < 0, export_per_kwh, per_kwh)) = count(*) as is_priced,
        sum(steps.kwh * if(steps.kwh < 0, export_per_kwh, per_kwh) + fixed_cost) as cost,
        list(distinct currency) as currencies
    from totals
    inner join steps using (meter_id)
    group by total, level, ts
),

days as (
    select
        total,
        level,
        max(meters) as meters,
        sum(kwh) as kwh,
        sum(export_kwh) as export_kwh,
        max(kw) as peak_kw,
        arg_min(ts, (-kw, ts)) as peak_at,
        if(bool_and(is_priced) and list_unique(flatten(list(currencies))) = 1, max(currencies[1]), null) as currency,
        if(currency is null, null, sum(cost)) as cost
    from sums
    group by total, level
),

meter_paths as (
    select meter_id, path, sum(path_kwh) as kwh, sum(path_kwh * if(path_kwh < 0, export_per_kwh, per_kwh) + fixed_cost) as cost
    from (
        select steps.*, generate_subscripts(paths.kwh, 1) as path, unnest(paths.kwh)::double as path_kwh
        from steps
        inner join output.paths as paths using (meter_id, origin, ts)
    )
    group by meter_id, path
),

sampled as (
    select
        total,
        level,
        meters,
        quantile_cont(kwh, [0.1, 0.9]) as kwh_range,
        quantile_cont(cost, [0.1, 0.9]) as cost_range
    from (
        select total, level, count(*) as meters, sum(kwh) as kwh, sum(cost) as cost
        from totals
        inner join meter_paths using (meter_id)
        group by total, level, path
    )
    group by all
),

-- A job stores these for a meter or a group. Added up over meters, they are wider than their total's own would be.
stored as (
    select
        total,
        level,
        count(*) as meters,
        [sum(issued.day_p10), sum(issued.day_p90)] as kwh_range,
        if(count(*) = 1, max(issued.day_peak_kw), null) as peak_kw,
        count(*) = 1 as is_exact
    from totals
    inner join (select distinct meter_id, origin, issued_at from steps) using (meter_id)
    inner join output.issued as issued using (meter_id, origin, issued_at)
    where issued.day_starts_at = (select starts_at from span)
    group by total, level
    union all
    select group_id, 'group', len(members), [day_p10, day_p90], day_peak_kw, true
    from output.issued_groups
    where origin = (select origin from newest) and day_starts_at = (select starts_at from span)
),

path_peaks as (
    select total, level, meters, median(kw) as peak_kw
    from (
        select total, level, meters, max(kw) as kw
        from (
            select total, level, path, count(*) as meters, sum(path_kwh * 60 / resolution_minutes) as kw
            from (
                select meter_id, ts, generate_subscripts(paths.kwh, 1) as path, unnest(paths.kwh) as path_kwh
                from output.paths as paths
                semi join steps using (meter_id, origin, ts)
            )
            inner join totals using (meter_id)
            group by total, level, ts, path
        )
        group by total, level, meters, path
    )
    group by all
),

sizes as (
    select total, level, commodity, count(*) as all_meters, bool_or(is_stale) as is_stale from totals
    group by all
)

select
    sizes.*,
    coalesce(days.meters, 0) as meters,
    days.kwh,
    days.export_kwh,
    coalesce(stored.peak_kw, path_peaks.peak_kw, days.peak_kw) as peak_kw,
    strftime(days.peak_at at time zone $1, '%H:%M') as peak_at,
    if(stored.is_exact, stored.kwh_range, coalesce(sampled.kwh_range, stored.kwh_range)) as kwh_range,
    coalesce(not stored.is_exact and sampled.kwh_range is null, false) as is_range_added,
    days.currency,
    days.cost,
    if(days.cost is null, null, sampled.cost_range) as cost_range,
    span.is_whole_day,
    span.starts_at at time zone $1 as starts_at,
    (epoch(span.ends_at) - epoch(span.starts_at)) / 3600 as hours
from sizes
left join days using (total, level)
left join sampled using (total, level, meters)
left join path_peaks using (total, level, meters)
left join (from stored qualify row_number() over (partition by total, level order by is_exact desc) = 1) as stored
    using (total, level, meters)
cross join span
order by level != 'site', level, if(level = 'building', -abs(days.kwh), 0), total
