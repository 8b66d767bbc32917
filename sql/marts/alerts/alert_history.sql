-- One row per alert that a job has ever raised, with its figures as last listed.
{{ config(unique_key='alert_id') }}

with sent as (
    select alert_id, min(sent_at) as sent_at from {{ source('output', 'notified') }}
    group by alert_id
)

select
    alerts.*,
    sent.sent_at
from {{ source('output', 'alerts') }} as alerts
left join sent on alerts.alert_id = sent.alert_id
