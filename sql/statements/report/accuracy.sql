-- One row per total: the error that four in five of its day's totals stay within, as a share of a mean day. It is from
-- the last 60 days of live forecasts once there are 14, and until then from the backtest.
with totals as ({totals}),

meter_days as (
    select meter_id, origin, kwh, actual_kwh, true as is_live from day_ahead
    where actual_kwh is not null and origin > (select max(origin) from day_ahead) - interval 60 days
    union all
    select meter_id, origin, kwh, actual_kwh, false from backtest_days
),

days as (
    select total, level, is_live, sum(kwh) as kwh, sum(actual_kwh) as actual_kwh
    from (select *, count(*) over (partition by total, level) as meters from totals)
    inner join meter_days using (meter_id)
    group by total, level, is_live, origin, meters
    having count(*) = meters
)

select total, level, quantile_cont(abs(kwh - actual_kwh), 0.8) / nullif(avg(abs(actual_kwh)), 0) as usual_error
from days
group by total, level, is_live
having count(*) >= if(is_live, 14, 5)
qualify is_live = max(is_live) over (partition by total, level)
