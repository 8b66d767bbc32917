-- One row: the first and last origins.
select min(until + to_seconds(delay_seconds)), max(until + to_seconds(delay_seconds))
from raw.readings inner join raw.meters using (meter_id)
