-- One row per training run, model, meter (NULL for a pooled model) and feature: its share of the model.
{{ config(materialized='view') }}

select * from {{ source('importances') }}
