select meter_id, known_at as origin, max(kwh) over (partition by meter_id order by ts) as record_kwh
from {{ ref('load_filled') }}
