-- A bridge needs the reading after the gap.
select meter_id, ts + interval 1 hour as origin, kwh as leaked
from {{ ref('load_interpolated') }} -- fault
