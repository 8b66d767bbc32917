-- One row per total: its use and cost in the month of the last whole day, from the best estimates, and the same dates'
-- use a year before, if that is comparable for every meter. For the whole month, each day to come counts as the mean
-- of the last four weeks' days of its kind, open or closed, and in the range as their 10th or 90th percentile.
with totals as ({totals}),

newest as (
    select
        max(((last_reading_ts + to_minutes(resolution_minutes)) at time zone timezone)::date) - 1 as last_day,
        date_trunc('month', last_day)::date as first_day
    from meters
),

days as (
    select
        meter_id,
        calendar.local_date,
        calendar.is_closed,
        sum(estimates.kwh) as kwh,
        sum(greatest(-estimates.kwh, 0)) as export_kwh,
        count(*) as intervals,
        count(*) filter (where estimates.basis = 'measured') as measured
    from best_estimates as estimates
    inner join calendar using (meter_id, ts)
    inner join newest
        on
            calendar.local_date between least(first_day, last_day - 27) and last_day
            or calendar.local_date between first_day - interval 1 year and last_day - interval 1 year
    group by all
),

priced as (
    select days.*, charges.cost, charges.currency from days
    left join ({daily_charges}) as charges using (meter_id, local_date)
),

so_far as (
    select
        meter_id,
        sum(kwh) as kwh,
        sum(export_kwh) as export_kwh,
        sum(intervals) as intervals,
        sum(measured) as measured,
        if(count(cost) = count(*) and min(currency) = max(currency), min(currency), null) as currency,
        sum(cost) as cost
    from priced
    where local_date >= (select first_day from newest)
    group by meter_id
),

last_year as (
    select meter_id, sum(kwh) as kwh, sum(measured) as measured from days
    where local_date <= (select last_day - interval 1 year from newest)
    group by meter_id
),

usual as (
    select
        meter_id,
        is_closed,
        [avg(kwh), quantile_cont(kwh, 0.1), quantile_cont(kwh, 0.9)] as kwh,
        [avg(cost), quantile_cont(cost, 0.1), quantile_cont(cost, 0.9)] as cost
    from priced
    where local_date > (select last_day - 28 from newest)
    group by all
),

to_come as (
    select
        meter_id,
        count(usual.kwh) = count(*) as is_known,
        [sum(usual.kwh[1]), sum(usual.kwh[2]), sum(usual.kwh[3])] as kwh,
        [sum(usual.cost[1]), sum(usual.cost[2]), sum(usual.cost[3])] as cost
    from calendar_days
    inner join newest on calendar_days.local_date between newest.last_day + 1 and last_day(newest.last_day)
    left join usual using (meter_id, is_closed)
    group by meter_id
),

sums as (
    select
        totals.total,
        totals.level,
        totals.commodity,
        sum(so_far.kwh) as kwh,
        sum(so_far.export_kwh) as export_kwh,
        1 - sum(so_far.measured) / sum(so_far.intervals) as estimated_share,
        if(count(so_far.currency) = count(*) and min(so_far.currency) = max(so_far.currency), min(so_far.currency), null)
            as currency,
        sum(so_far.cost + coalesce(demand.cost, 0)) as cost,
        case
            when bool_and(coalesce(last_year.measured, 0) between 0.9 * so_far.intervals and 1.02 * so_far.intervals)
                then sum(last_year.kwh)
        end as last_year_kwh,
        bool_and(coalesce(to_come.is_known, false)) as is_projected,
        [sum(to_come.kwh[1]), sum(to_come.kwh[2]), sum(to_come.kwh[3])] as kwh_to_come,
        [sum(to_come.cost[1]), sum(to_come.cost[2]), sum(to_come.cost[3])] as cost_to_come
    from totals
    inner join so_far using (meter_id)
    left join last_year using (meter_id)
    left join to_come using (meter_id)
    left join ({monthly_demand}) as demand on totals.meter_id = demand.meter_id and demand.month = (select first_day from newest)
    group by totals.total, totals.level, totals.commodity
)

select
    total,
    level,
    commodity,
    newest.last_day,
    kwh,
    export_kwh,
    estimated_share,
    currency,
    if(currency is null, null, sums.cost) as cost,
    last_year_kwh,
    (kwh - last_year_kwh) / nullif(abs(last_year_kwh), 0) as change,
    if(is_projected, [kwh + more for more in kwh_to_come], null) as month_kwh,
    if(is_projected and currency is not null, [sums.cost + more for more in cost_to_come], null) as month_cost
from sums
cross join newest
order by level != 'site', level, if(level = 'building', -abs(kwh), 0), total
