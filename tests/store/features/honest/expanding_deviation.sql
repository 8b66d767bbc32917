select meter_id, known_at as origin, stddev(kwh) over (partition by meter_id order by ts) as deviation_kwh
from {{ ref('load_filled') }}
