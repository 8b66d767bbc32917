-- One row per meter or group in path_subjects, and interval of its latest forecast: its kWh on each sample path.
{{ config(materialized='view', published=false) }}

with latest as (
    select meter_id, origin from {{ ref('latest_forecasts') }}
    where step = 1
    union all
    select group_id, origin from {{ ref('group_forecasts') }}
    where step = 1
)

select * from {{ source('output', 'paths') }}
semi join latest using (meter_id, origin)
