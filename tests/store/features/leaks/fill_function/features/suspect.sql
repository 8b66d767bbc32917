-- fill() reads the next known value.
select
    meter_id,
    known_at as origin,
    fill(kwh) over (partition by meter_id order by ts) as leaked -- fault
from {{ ref('readings') }}
