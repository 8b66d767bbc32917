select
    meter_id,
    filled.known_at as origin,
    case
        when lag(bridged.known_at, 2) over past <= filled.known_at then lag(bridged.kwh, 2) over past
        else lag(filled.kwh, 2) over past
    end as bridged_kwh
from {{ ref('load_filled') }} as filled
inner join {{ ref('load_interpolated') }} as bridged using (meter_id, ts)
window past as (partition by meter_id order by ts)
