select meter_id, known_at as origin, avg(kwh) over (partition by meter_id order by ts rows 5 preceding) as trailing_kwh
from {{ ref('load_filled') }}
