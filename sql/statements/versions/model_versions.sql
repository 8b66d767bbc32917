-- One row per model version that is in service or can be promoted, newest first. $1 narrows it to some meters.
select
    run_id as version,
    any_value(recipe) as recipe,
    any_value(trained_until) as trained_until,
    string_agg(distinct reason, ', ' order by reason) as reason,
    count(*) as meters,
    count(*) filter (where is_serving) as serving,
    count(*) filter (where is_pinned) as pinned,
    avg(validation_mae) as validation_mae
from models
where
    reason != 'backtest'
    and run_id in (select run_id from output.model_features)
    and (len($1::varchar[]) = 0 or list_contains($1::varchar[], meter_id))
group by run_id
order by max(trained_at) desc
