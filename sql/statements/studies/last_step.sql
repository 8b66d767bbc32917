-- One row per sampled test origin of meter $1 and model in $2: the forecast for step $3, and what was measured.
select model, kwh, actual_kwh from main.backtests
where meter_id = $1 and list_contains($2, model) and step = $3 and actual_kwh is not null
qualify row_number() over (partition by model order by hash(origin)) <= 1500
order by model, origin
