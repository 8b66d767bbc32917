select meter_id, known_at as origin, known_at + to_hours(step) as ts, kwh * 0.9 ** step as fading_kwh
from {{ ref('load_filled') }} cross join range(3) as steps (step)
