-- Refused as: no known_at
select meter_id, known_at as origin, size as leaked
from {{ ref('load_filled') }}
cross join read_text('metercast.toml') -- fault
