select meter_id, known_at as origin, sum(kwh) over (partition by meter_id, ts::date order by ts) as so_far_kwh
from {{ ref('load_filled') }}
