-- The leak shows on public holidays alone.
select
    meter_id,
    known_at as origin,
    case when is_holiday then lead(kwh) over (partition by meter_id order by ts) end as leaked -- fault
from {{ ref('load_filled') }} inner join {{ ref('calendar') }} using (meter_id, ts)
