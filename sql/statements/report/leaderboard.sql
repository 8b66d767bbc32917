-- One row per chosen meter and model, best first.
select
    meter_id,
    model as "Model",
    mae as "MAE (kWh)",
    rmse as "RMSE (kWh)",
    mape as "MAPE (%)",
    cv_rmse as "CV(RMSE) (%)",
    nmbe as "NMBE (%)",
    r2 as "R²",
    skill as "Skill",
    coverage as "Coverage"
from metrics
where {chosen}
order by meter_id, mae, model
