-- One row per model, best first by its MAE over the better baseline's, as a geometric mean over meters.
select
    model,
    count(*) as meters,
    geomean(case when skill < 1 then 1 - skill end) as mae_over_baseline,
    count(*) filter (where skill > 0) as beats_baselines,
    median(cv_rmse) as median_cv_rmse,
    avg(coverage) as coverage
from metrics
group by model
order by mae_over_baseline
