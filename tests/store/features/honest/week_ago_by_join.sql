select own.meter_id, own.ts, earlier.kwh as week_ago_kwh
from {{ ref('load_filled') }} as own
left join {{ ref('load_filled') }} as earlier on own.meter_id = earlier.meter_id and own.ts - interval 168 hour = earlier.ts
