-- The meters and their readings as known at an instant. Placeholders are schemas, and times in microseconds.
create schema if not exists {facts};

-- When a reading that ends at `closes` is known. The macro known_at in sql/macros/time.sql says the same for models.
create or replace macro {facts}.known(closes, delay, arrives_at, zone_name) as
case
    when arrives_at is null then closes + delay
    else (
        epoch_us(
            ((make_timestamptz(closes + delay - 1) at time zone zone_name)::date + 1 + arrives_at) at time zone zone_name
        ) - {phase} + {resolution} - 1
    ) // {resolution} * {resolution} + {phase}
end;

-- A delay and an arrival are rounded up to whole intervals, so that every fact becomes known at an origin.
create or replace table {facts}.meters as
with spans as (
    select
        meter_id,
        epoch_us(min(ts)) - {phase} as first_start,
        epoch_us(min(until)) - {phase} as first_end,
        max(epoch_us(until)) filter (where coalesce(epoch_us(until) <= {as_of}, true)) - {phase} as last_end
    from {raw}.readings
    group by meter_id
),

clocks as (
    select
        *,
        (delay_seconds * 1000000 + {resolution} - 1) // {resolution} * {resolution} as delay,
        greatest(last_end // {resolution}, (first_end + {resolution} - 1) // {resolution})
        * {resolution} + {phase} as closes,
        {facts}.known(closes, delay, arrives_at, timezone) as newest,
        if({as_of} is null or newest + {longest_wait} < {as_of}, newest, {as_of}) as clock
    from {raw}.meters inner join spans using (meter_id)
)

select
    * exclude (delay_seconds, first_start, first_end, last_end, delay, closes, newest, clock),
    delay // 1000000 as delay_seconds,
    {resolution} // 1000000 as resolution_seconds,
    {horizon} // 1000000 as horizon_seconds,
    make_timestamptz(first_start // {resolution} * {resolution} + {phase}) as first_ts,
    make_timestamptz(clock) as as_of
from clocks
where {facts}.known(first_end + {phase}, delay, arrives_at, timezone) <= clock;

create or replace view {facts}.readings as
select
    readings.meter_id,
    readings.ts,
    readings.until,
    readings.kwh,
    make_timestamptz(
        {facts}.known(epoch_us(readings.until), meters.delay_seconds * 1000000, meters.arrives_at, meters.timezone)
    ) as known_at
from {raw}.readings as readings
inner join {facts}.meters as meters on readings.meter_id = meters.meter_id
where known_at <= meters.as_of;
