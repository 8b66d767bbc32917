-- One row per test origin of meter $1 and model in $2: its MAPE, or its MAE where the meter has no MAPE.
with meter as (
    select bool_and(mape is not null) as has_mape from main.metrics
    where meter_id = $1
)

select
    origin,
    model,
    if(has_mape, 'mape', 'mae') as measure,
    avg(if(has_mape, 100 * abs(kwh / actual_kwh - 1), abs(kwh - actual_kwh))) as error
from main.backtests cross join meter
where meter_id = $1 and list_contains($2, model) and actual_kwh is not null
group by all
order by origin
