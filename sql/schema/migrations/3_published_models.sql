-- Older shipped SQL may stay live or be pinned. It is told how it is published, which its config() did not say.
update store.versions set record = json_merge_patch(record, json_object('definition', settings.patch::json))
from (
    values
        ('calendar', '{"partition_column": "ts", "partition_period": "month", "published": true}'),
        ('daily_accuracy', '{"partition_column": "ts", "partition_period": "day"}'),
        ('daily_use', '{"partition_column": "ts", "partition_period": "month"}'),
        ('error_breakdown', '{"published": false}'),
        ('forecast_vs_actual', '{"partition_column": "ts", "partition_period": "day"}'),
        ('forecasts', '{"partition_column": "origin", "partition_period": "day"}'),
        ('group_forecast_history', '{"partition_column": "origin", "partition_period": "month"}'),
        ('lagged_correlation', '{"published": false}'),
        ('readings', '{"partition_column": "ts", "partition_period": "month", "published": true}'),
        ('weather', '{"partition_column": "ts", "partition_period": "month"}')
) as settings (name, patch)
where (record ->> '$.definition.name') = settings.name and (record ->> '$.definition.is_shipped')::boolean;
