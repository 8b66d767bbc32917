-- One row per meter and model, best first by MAE.
select meter_id, model, mae, rmse, mape, cv_rmse, r2, skill, coverage from metrics
order by meter_id, mae
