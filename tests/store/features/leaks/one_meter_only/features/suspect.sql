-- The leak is confined to a meter that is not in the subset.
select
    meter_id,
    known_at as origin,
    case when meter_id = 'e' then lead(kwh) over (partition by meter_id order by ts) else kwh end as leaked -- fault
from {{ ref('load_filled') }}
