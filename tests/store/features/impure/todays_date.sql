-- Refused as: volatile
select
    meter_id,
    known_at as origin,
    current_date - ts::date as leaked -- fault
from {{ ref('load_filled') }}
