-- One row per meter and known interval, as measured. usable_kwh is the value that features may build on:
-- sound, and in hand when the interval ended.
{{ config(
    lookback='1d', published=true, unique_key=['meter_id', 'ts'], partition_by={'field': 'ts', 'granularity': 'month'}
) }}

with judged as (
    select
        runs.*,
        case
            when abs(runs.timely_kwh) > 3 * rules.spike_kwh then 'spike'
            -- A smaller rise may be the heating's first morning, so it is believed after two hours.
            when abs(runs.timely_kwh) > rules.spike_kwh and not coalesce(abs(runs.earlier_kwh) > rules.spike_kwh, false)
                then 'spike'
            -- A meter's first day has no rule. A register that is reset then would pass for a vast export.
            when rules.spike_kwh is null and runs.timely_kwh < -300 * nullif(abs(runs.earlier_kwh), 0) then 'spike'
            when abs(runs.timely_kwh) <= rules.zero_kwh and rules.is_never_zero then 'zero'
            when runs.is_flat and rules.is_never_flat then 'stuck'
        end as fault
    from {{ ref('reading_runs') }} as runs
    left join {{ ref('fault_rules') }} as rules
        on runs.meter_id = rules.meter_id and {{ utc_day('runs.ts') }} = rules.ts
)

select
    meter_id,
    ts,
    known_at,
    case when is_covered then measured_kwh end as kwh,
    case
        when measured_kwh is null then 'missing'
        when not is_covered then 'partial'
        when fault is not null then fault
        when is_spread then 'spread'
        else 'ok'
    end as quality,
    case when fault is null then timely_kwh end as usable_kwh
from judged
