select
    meter_id,
    known_at as origin,
    {{ shifted('kwh') }} as leaked -- fault
from {{ ref('load_filled') }}
