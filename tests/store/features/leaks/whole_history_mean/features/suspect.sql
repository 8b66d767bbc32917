-- The mean of all time.
select
    meter_id,
    known_at as origin,
    kwh / avg(kwh) over (partition by meter_id) as leaked -- fault
from {{ ref('load_filled') }}
