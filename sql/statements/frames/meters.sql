-- One row per meter: its span, and its model version if it has one.
select
    meters.meter_id,
    meters.first_ts,
    meters.as_of,
    meters.delay_seconds,
    meters.read_as,
    meters.station,
    meters.timezone,
    serving.run_id,
    serving.is_pinned,
    serving.reviewed_at,
    trained.trained_at,
    trained.trained_until,
    trained.method,
    trained.reason,
    trained.validation_mae,
    trained.validation_baseline_mae
from {facts}.meters as meters
left join output.serving as serving on meters.meter_id = serving.meter_id
left join output.trained as trained on serving.meter_id = trained.meter_id and serving.run_id = trained.run_id
order by meters.meter_id
