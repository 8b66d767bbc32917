-- One row per meter and UTC day: what counts as a fault that day, judged from earlier days alone.
with days as (
    select
        *,
        lowest_kwh > 0 as is_live,
        peak_kwh > 0 and not has_flat_run as is_varied,
        is_live and lag(lowest_kwh) over by_meter <= 0 as ends_zeros,
        is_varied and lag(has_flat_run) over by_meter as ends_flat_run,
        -- A peak counts once it has been matched on the next day or a week on, so a spike sets no record.
        least(
            coalesce(peak_kwh, 0), greatest(lag(peak_kwh) over by_meter, lag(peak_kwh, 7) over by_meter, 0)
        ) as repeated_peak_kwh
    from {{ ref('daily_readings') }}
    window by_meter as (partition by meter_id order by ts)
)

-- A habit, such as idling at zero every weekend, shows on more than one day in twenty.
select
    meter_id,
    ts,
    case
        when count(*) filter (where peak_kwh > 0) over earlier >= 8
            then 3 * nullif(max(repeated_peak_kwh) over last_year, 0)
    end as spike_kwh,
    coalesce(min(lowest_kwh) over earlier >= 0, false)
    and count(*) filter (where is_live) over earlier
    >= greatest(7, 20 * count(*) filter (where ends_zeros) over earlier) as is_never_zero,
    count(*) filter (where is_varied) over earlier
    >= greatest(7, 20 * count(*) filter (where ends_flat_run) over earlier) as is_never_flat
from days
window
    earlier as (partition by meter_id order by ts rows between unbounded preceding and 1 preceding),
    last_year as (partition by meter_id order by ts rows between 366 preceding and 1 preceding)
