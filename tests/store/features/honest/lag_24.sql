select meter_id, ts, lag(kwh, 24) over (partition by meter_id order by ts) as lag_24_kwh
from {{ ref('load_filled') }}
