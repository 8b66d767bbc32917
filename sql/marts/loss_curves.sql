-- One row per model version, estimator, meter (NULL if it is pooled) and epoch: the loss on the origins that it
-- learnt from, and on those held out from them.
{{ config(materialized='view') }}

select * from {{ source('output', 'loss_curves') }}
