-- One row per chosen meter, model, breakdown and place in it: the MAE of the ensemble and the baselines.
with errors as (
    select
        meter_id,
        model,
        backtests.step,
        calendar.local_hour,
        isodow(calendar.local_date) as weekday,
        month(calendar.local_date) as month_of_year,
        abs(backtests.kwh - backtests.actual_kwh) as error_kwh
    from backtests
    inner join calendar using (meter_id, ts)
    where {chosen} and model in ('ensemble', 'previous_day', 'previous_week') and backtests.actual_kwh is not null
)

select
    meter_id,
    model,
    step,
    local_hour,
    weekday,
    month_of_year,
    avg(error_kwh) as mae
from errors
group by meter_id, model, grouping sets (step, local_hour, weekday, month_of_year)
order by all
