select meter_id, known_at as origin, kwh as leaked
from {{ ref('smoothed') }}
