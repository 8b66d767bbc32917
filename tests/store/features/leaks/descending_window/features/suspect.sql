-- Preceding, in descending order, is following.
select
    meter_id,
    known_at as origin,
    avg(kwh) over (partition by meter_id order by ts desc rows 3 preceding) as leaked -- fault
from {{ ref('load_filled') }}
