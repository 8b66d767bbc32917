-- One row per total: its use in the month of the last whole day, beside the same dates a year before. Gaps are
-- filled, so that they do not pass for savings. Last year is given only if it is comparable for every meter.
with totals as ({totals}),

newest as (
    select max(((last_reading_ts + to_minutes(resolution_minutes)) at time zone timezone)::date) - 1 as last_day
    from meters
),

used as (
    select
        meter_id,
        newest.last_day,
        year(calendar.local_date) = year(newest.last_day) as is_this_year,
        sum(estimates.kwh) as kwh,
        count(*) as intervals,
        count(*) filter (where estimates.basis = 'measured') as measured
    from best_estimates as estimates
    inner join calendar using (meter_id, ts)
    inner join newest
        on
            month(calendar.local_date) = month(newest.last_day)
            and day(calendar.local_date) <= day(newest.last_day)
            and year(calendar.local_date) >= year(newest.last_day) - 1
    group by all
)

select
    totals.total,
    totals.is_group,
    this_year.last_day,
    sum(this_year.kwh) as used_kwh,
    case
        when bool_and(coalesce(last_year.measured, 0) between 0.9 * this_year.intervals and 1.02 * this_year.intervals)
            then sum(last_year.kwh)
    end as last_year_kwh,
    100 * (used_kwh - last_year_kwh) / nullif(abs(last_year_kwh), 0) as change
from totals
inner join used as this_year on totals.meter_id = this_year.meter_id and this_year.is_this_year
left join used as last_year on totals.meter_id = last_year.meter_id and not last_year.is_this_year
group by totals.total, totals.is_group, this_year.last_day
order by totals.is_group, totals.total
