-- One row per train, forecast or run (meter_id NULL), and one more for each failure or drift alarm in it.
{{ config(materialized='view') }}

select * from {{ source('output', 'jobs') }}
