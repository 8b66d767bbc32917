select meter_id, known_at as origin, lead(kwh) over (partition by meter_id order by ts desc) as before_last_kwh
from {{ ref('load_filled') }}
