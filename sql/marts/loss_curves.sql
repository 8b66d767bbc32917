-- One row per training run, model, meter (NULL for a pooled model) and epoch: the loss on the origins that it
-- learnt from, and on those held out from them.
{{ config(materialized='view') }}

select * from {{ source('loss_curves') }}
