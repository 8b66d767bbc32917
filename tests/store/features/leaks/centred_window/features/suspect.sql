-- Half of the window is the future.
select
    meter_id,
    known_at as origin,
    avg(kwh) over (
        partition by meter_id order by ts
        rows between 3 preceding and 3 following -- fault
    ) as leaked
from {{ ref('load_filled') }}
