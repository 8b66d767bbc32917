-- One row per model: the best trial of its newest search under recipe $1 that saw nothing from $2 on.
select distinct on (model) model, settings from main.tune_trials
where recipe = $1 and seen_until <= $2 and error is not null
order by model asc, started_at desc, error asc, trial asc
