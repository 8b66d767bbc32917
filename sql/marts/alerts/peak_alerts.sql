-- One row per meter or group and local day on which enough of its latest sample paths pass its peak limit.
{{ config(published=false) }}

with limits as (
    select distinct meter_id, timezone, peak_limit_kw from {{ ref('alert_subjects') }}
    where peak_limit_kw is not null
),

steps as (
    select
        meter_id,
        limits.peak_limit_kw,
        paths.ts,
        (paths.ts at time zone limits.timezone)::date as local_date,
        generate_subscripts(paths.kwh, 1) as path,
        unnest(paths.kwh)::double * {{ var('steps_per_hour') }} as kw
    from {{ ref('latest_paths') }} as paths
    inner join limits using (meter_id)
),

peaks as (
    select meter_id, local_date, peak_limit_kw, max(kw) as kw, arg_min(ts, (-kw, ts)) as ts
    from steps
    group by meter_id, local_date, peak_limit_kw, path
),

days as (
    select
        meter_id,
        local_date,
        peak_limit_kw,
        mode(ts order by ts) filter (where kw > peak_limit_kw) as likeliest_ts,
        median(kw) as peak_kw,
        avg((kw > peak_limit_kw)::integer) as chance
    from peaks
    group by all
)

select
    meter_id,
    'peak' as kind,
    local_date::varchar as occasion,
    likeliest_ts as ts,
    {{ plus_seconds('likeliest_ts', var('resolution_seconds')) }} as ends_at,
    chance,
    peak_kw,
    peak_limit_kw,
    printf(
        '%.0f%% chance of passing %g kW on %s. The forecast is %.1f kW.',
        100 * chance, peak_limit_kw, local_date::varchar, peak_kw
    ) as message
from days
where chance >= {{ var('alert_peak_chance', 0.1) }}
