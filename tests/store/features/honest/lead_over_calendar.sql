select meter_id, ts, lead(is_closed, 24) over (partition by meter_id order by ts) as is_closed_tomorrow
from {{ ref('calendar') }}
