-- One row per station, variable and period of observed weather.
{{ config(
    materialized='view',
    unique_key=['station', 'variable', 'ts', 'until'],
    partition_by={'field': 'ts', 'granularity': 'month'}
) }}

select station, variable, ts, until, value from {{ source('weather') }}
where issued_at is null
