-- One row per meter and origin: the last day of load (96 values at 15 minutes), oldest first.
{{ config(recipe='t96', materialized='view', lookback='1d', estimates_load=true, standard_columns='*') }}

select
    meter_id,
    {{ origins() }} as origin,
    list(kwh) over (partition by meter_id order by ts rows {{ var('steps_per_day') - 1 }} preceding) as window_kwh
from {{ ref('load_filled') }}
where kwh is not null
