select meter_id, ts, sum(is_workday::int) over (partition by meter_id, date_trunc('month', local_date)) as work_hours
from {{ ref('calendar') }}
