-- One row per model version, estimator, meter (NULL if it is pooled) and feature: its share of the fit.
{{ config(materialized='view') }}

select * from {{ source('output', 'importances') }}
