select loads.meter_id, loads.known_at as origin, weather.value as newest_celsius
from {{ ref('load_filled') }} as loads
asof left join {{ source('weather') }} as weather on loads.known_at >= weather.known_at
