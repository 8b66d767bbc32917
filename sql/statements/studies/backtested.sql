-- One row per meter and model in the newest backtest, best first on validation and the ensemble before all.
select tested.run_id, tested.meter_id, tested.model, trained.uses_stand_in_weather
from (select distinct run_id, meter_id, model from output.backtested) as tested
inner join output.trained as trained using (run_id, meter_id)
left join output.members as members using (run_id, meter_id, model)
order by tested.meter_id, tested.model != 'ensemble', members.validation_mape, members.validation_mae, tested.model
