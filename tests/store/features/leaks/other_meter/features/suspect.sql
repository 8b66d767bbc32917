-- A neighbour's next hour. It is not among the meters of the subset.
select
    own.meter_id,
    own.known_at as origin,
    other.kwh as leaked -- fault
from {{ ref('load_filled') }} as own
left join {{ ref('load_filled') }} as other on other.meter_id = 'e' and own.known_at = other.ts
