-- With a horizon of 24 hours, step 24 would need a load that is not yet in.
select
    meter_id,
    ts,
    lag(kwh, 23) over (partition by meter_id order by ts) as leaked -- fault
from {{ ref('load_filled') }}
