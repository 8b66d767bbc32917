insert into output.trained by name
select
    run.* exclude (meter_id, method, reason, validation_mae, validation_baseline_mae),
    'added after training' as reason,
    unnest($2::varchar[]) as meter_id,
    unnest($3::varchar[]) as method
from (
    select * from output.trained
    where run_id = $1 limit 1
) as run
