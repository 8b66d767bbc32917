-- One row per meter and origin: the last six known loads, oldest first.
{{ config(materialized='view', lookback='6h', estimates_load=true, standard_columns='lags_kwh') }}

select
    meter_id,
    {{ origins() }} as origin,
    list(kwh) over (partition by meter_id order by ts rows 5 preceding) as lags_kwh
from {{ ref('load_filled') }}
where kwh is not null
