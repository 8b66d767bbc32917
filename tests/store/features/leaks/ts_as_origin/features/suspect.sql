-- An interval's load is not known at its start.
select
    meter_id,
    ts as origin,
    kwh as leaked -- fault
from {{ ref('load_filled') }}
