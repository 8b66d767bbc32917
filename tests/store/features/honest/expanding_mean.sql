select meter_id, known_at as origin, avg(kwh) over (partition by meter_id order by ts) as expanding_kwh
from {{ ref('load_filled') }}
