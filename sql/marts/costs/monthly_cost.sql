-- One row per meter and local month: its cost, the parts of that, and its carbon, from the best estimates. The
-- present month runs to the end of the latest forecast. Leave sub-meters out of a total, and keep currencies apart.
{{ config(materialized='view', unique_key=['meter_id', 'month'], enabled=var('declared_tariffs') | length > 0) }}

select * from {{ ref('monthly_charges') }}
order by meter_id, month
