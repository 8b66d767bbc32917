-- Marks the forecasts whose place is taken by one in `revised`.
update output.issued set status = 'superseded'
from revised
where
    issued.meter_id = revised.meter_id
    and issued.origin = revised.origin
    and issued.status = 'current'
    and revised.status = 'current'
