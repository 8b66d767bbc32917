-- Refused as: volatile
select
    meter_id,
    known_at as origin,
    epoch(now() - ts) as leaked -- fault
from {{ ref('load_filled') }}
