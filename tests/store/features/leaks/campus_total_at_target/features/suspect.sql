-- The other meters' loads at the target are no better known than this one's.
select
    meter_id,
    ts,
    sum(kwh) over (partition by ts) - kwh as leaked -- fault
from {{ ref('load_filled') }}
