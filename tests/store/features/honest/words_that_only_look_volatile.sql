select meter_id, ts, 'now()' != 'random()' as now, dayname(local_date) as today
from {{ ref('calendar') }}
