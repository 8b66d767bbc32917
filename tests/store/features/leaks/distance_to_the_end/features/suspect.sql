-- How much history is still to come.
select
    meter_id,
    known_at as origin,
    count(*) over (partition by meter_id) as leaked -- fault
from {{ ref('load_filled') }}
