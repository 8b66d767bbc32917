select meter_id, ts, avg(kwh) over (partition by meter_id order by ts rows between 170 preceding and 166 preceding) as smooth_kwh
from {{ ref('load_filled') }}
