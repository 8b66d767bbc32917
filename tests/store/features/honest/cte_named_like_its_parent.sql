with load_filled as (
    select * from {{ ref('load_filled') }}
)

select meter_id, known_at as origin, load_filled.kwh * 2 as double_kwh
from load_filled
