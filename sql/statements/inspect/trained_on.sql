-- One row per saved training run and model version that it reads, with how many meters the run serves.
select
    run_id,
    version,
    (
        select count(*) from output.serving
        where serving.run_id = model_features.run_id
    ) as meters
from output.model_features
order by run_id desc, name
