select meter_id, ts, avg(is_holiday::int) over (partition by meter_id order by ts rows between 72 preceding and 72 following) as near_holiday
from {{ ref('calendar') }}
