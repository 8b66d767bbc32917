-- A target's row exists only once it has been measured.
select meter_id, ts, hour(ts) as leaked -- fault
from {{ ref('readings') }}
