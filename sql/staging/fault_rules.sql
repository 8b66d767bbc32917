-- One row per meter and UTC day: what counts as a fault that day, judged from earlier days alone.
{% set faults = ['spike', 'zero', 'flat_run'] %}

with peaks as (
    select
        *,
        -- A peak counts once it has been matched for three days in a row or a week on. So a spike sets no record,
        -- even one that runs over midnight.
        least(coalesce(lag(peak_kwh) over by_meter, 0), coalesce(lag(peak_kwh, 2) over by_meter, 0)) as last_days_kwh,
        least(coalesce(peak_kwh, 0), greatest(last_days_kwh, lag(peak_kwh, 7) over by_meter, 0)) as repeated_peak_kwh
    from {{ ref('daily_readings') }}
    window by_meter as (partition by meter_id order by ts)
),

limits as (
    select
        *,
        3 * nullif(max(repeated_peak_kwh) over last_year, 0) as spike_kwh,
        -- A dead meter may read a little noise, so zero is anything under a fiftieth of the usual base load.
        coalesce(median(case when lowest_kwh > 0 then lowest_kwh end) over last_year / 50, 0) as zero_kwh
    from peaks
    window last_year as (partition by meter_id order by ts rows between 366 preceding and 1 preceding)
),

days as (
    select
        *,
        peak_kwh > spike_kwh as has_spike,
        lowest_kwh <= zero_kwh as has_zero,
        peak_kwh > 0 and not has_flat_run as is_varied
    from limits
),

-- A spell is a run of days that show the same fault.
spells as (
    select
        *,
        {%- for fault in faults %}
            has_{{ fault }} and not coalesce(lag(has_{{ fault }}) over by_meter, false) as starts_{{ fault }},
        {%- endfor %}
        not has_zero and lag(has_zero) over by_meter as ends_zero,
        is_varied and lag(has_flat_run) over by_meter as ends_flat_run
    from days
    window by_meter as (partition by meter_id order by ts)
),

history as (
    select
        meter_id,
        ts,
        spike_kwh,
        zero_kwh,
        -- What has lasted for three days, or keeps coming back, is a real change.
        {%- for fault in faults %}
            count(*) filter (where has_{{ fault }}) over last_week >= 3 or (
                count(*) filter (where has_{{ fault }}) over last_weeks >= 3
                and count(*) filter (where starts_{{ fault }}) over last_weeks >= 2
            ) as is_{{ fault }}_lasting,
        {%- endfor %}
        count(*) filter (where peak_kwh > 0) over earlier >= 8 as has_peaks,
        -- A meter's first days may have been a weekend, so they rule out only what is far beyond them.
        100 * max(peak_kwh) filter (where is_varied) over earlier as first_spike_kwh,
        count(*) filter (where lowest_kwh < -zero_kwh) over earlier > 0 as has_exported,
        -- A habit, such as idling at zero every weekend, shows on more than one day in twenty.
        count(*) filter (where not has_zero) over earlier
        >= greatest(7, 20 * count(*) filter (where ends_zero) over earlier) as is_seldom_zero,
        count(*) filter (where is_varied) over earlier
        >= greatest(7, 20 * count(*) filter (where ends_flat_run) over earlier) as is_seldom_flat
    from spells
    window
        earlier as (partition by meter_id order by ts rows between unbounded preceding and 1 preceding),
        last_week as (partition by meter_id order by ts rows between 7 preceding and 1 preceding),
        last_weeks as (partition by meter_id order by ts rows between 21 preceding and 1 preceding)
)

select
    meter_id,
    ts,
    case when not has_peaks then first_spike_kwh when not is_spike_lasting then spike_kwh end as spike_kwh,
    zero_kwh,
    is_seldom_zero and not has_exported and not is_zero_lasting as is_never_zero,
    is_seldom_flat and not is_flat_run_lasting as is_never_flat
from history
