select meter_id, known_at as origin, sum(kwh) over (partition by ts) as campus_kwh
from {{ ref('load_filled') }}
