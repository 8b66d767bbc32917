-- One row per meter and feature of the project's own: what the newest training that judged it made of it.
{{ config(materialized='view', unique_key=['meter_id', 'feature']) }}

select verdicts.* from {{ source('output', 'feature_verdicts') }} as verdicts
inner join {{ source('output', 'trained') }} as trained using (run_id, meter_id)
qualify trained.trained_at = max(trained.trained_at) over (partition by meter_id)
