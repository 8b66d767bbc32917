-- An hour before the target is after the origin, from the second step on.
select
    origins.meter_id,
    origins.known_at as origin,
    earlier.known_at as ts,
    earlier.kwh as leaked -- fault
from {{ ref('load_filled') }} as origins
cross join range(3) as steps (step)
inner join {{ ref('load_filled') }} as earlier on origins.meter_id = earlier.meter_id and origins.ts + to_hours(step) = earlier.ts
