-- One row: about how many steps the forecasts from an origin on hold.
select count(*) * (select max(horizon_seconds // resolution_seconds) from {facts}.meters)
from output.issued
where origin >= $1
