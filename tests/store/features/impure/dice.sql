-- Refused as: volatile
select
    meter_id,
    known_at as origin,
    kwh * random() as leaked -- fault
from {{ ref('load_filled') }}
