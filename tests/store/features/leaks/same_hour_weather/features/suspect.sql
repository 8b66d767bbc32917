-- The weather at the target has not been observed.
select grid.meter_id, grid.ts, weather.value as leaked
from {{ ref('grid') }} as grid
left join {{ source('weather') }} as weather on grid.ts = weather.ts -- fault
