-- The leak shows from one origin a day.
select
    meter_id,
    known_at as origin,
    case when hour(ts) = 4 then lead(kwh) over (partition by meter_id order by ts) end as leaked -- fault
from {{ ref('load_filled') }}
