select meter_id, known_at as origin, list(kwh) over (partition by meter_id order by ts rows 11 preceding) as twelve_kwh
from load_filled
