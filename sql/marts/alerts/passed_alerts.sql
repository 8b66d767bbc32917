-- One row per meter or group and recent local day on which its measured demand passed its peak limit.
{{ config(published=false) }}

with limits as (
    select subjects.*, {{ plus_seconds('meters.as_of', -(var('alert_days', 30) + 7) * 86400) }} as since
    from {{ ref('alert_subjects') }} as subjects
    inner join {{ source('meters') }} as meters on subjects.member_id = meters.meter_id
    where subjects.peak_limit_kw is not null
),

passed as (
    select
        limits.meter_id,
        limits.timezone,
        limits.peak_limit_kw,
        estimates.ts,
        sum(estimates.kwh) * {{ var('steps_per_hour') }} as kw
    from {{ ref('best_estimates') }} as estimates
    inner join limits on estimates.meter_id = limits.member_id and estimates.ts >= limits.since
    where estimates.basis = 'measured'
    group by limits.meter_id, limits.timezone, limits.peak_limit_kw, limits.members, estimates.ts
    having count(*) = limits.members and kw > limits.peak_limit_kw
)

select
    meter_id,
    'limit_passed' as kind,
    (passed.ts at time zone timezone)::date::varchar as occasion,
    arg_min(passed.ts, (-kw, passed.ts)) as ts,
    {{ plus_seconds('max(passed.ts)', var('resolution_seconds')) }} as ends_at,
    max(kw) as peak_kw,
    peak_limit_kw,
    printf(
        'Demand was over %g kW for %g h on %s, and reached %.1f kW.',
        peak_limit_kw, count(*) / {{ var('steps_per_hour') }}, occasion, max(kw)
    ) as message
from passed
group by meter_id, occasion, peak_limit_kw
