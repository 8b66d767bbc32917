-- One row per meter and model version, newest first: whether it came before the one in service.
select
    trained.meter_id,
    trained.run_id,
    trained.trained_at < max(trained.trained_at) filter (where serving.run_id is not null)
        over (partition by trained.meter_id) as is_earlier
from output.trained as trained
left join output.serving as serving on trained.meter_id = serving.meter_id and trained.run_id = serving.run_id
where trained.reason != 'backtest'
order by trained.trained_at desc
