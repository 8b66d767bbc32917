-- The readings, with every value that is not known at {cutoff} changed beyond recognition.
create schema if not exists {raw};

create or replace view {raw}.meters as select * from raw.meters;

create or replace table {raw}.readings as
select
    meter_id,
    ts,
    until,
    if(known_at <= {cutoff}, kwh, (abs(kwh) + 1) * {factor} * (1 + hash(ts) % 7 / 10)) as kwh
from {facts}.readings;
