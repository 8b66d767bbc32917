-- A lead in disguise.
select
    meter_id,
    known_at as origin,
    lag(kwh, -2) over (partition by meter_id order by ts) as leaked -- fault
from {{ ref('load_filled') }}
