-- One row per meter and local date: its mean demand from midnight to 05:00, if four of those hours were measured.
-- ts is the date at 00:00 UTC.
{{ config(lookback='1d', lookahead='1d', published=false) }}

select
    readings.meter_id,
    make_timestamptz(epoch_us(calendar.local_date)) as ts,
    calendar.local_date,
    -- Unrounded, its last digit varies with the order of the sum, and every rise would be worked out again.
    round(avg(readings.kwh) * {{ var('steps_per_hour') }}, 6) as kw
from {{ ref('readings') }} as readings
inner join {{ ref('calendar') }} as calendar on readings.meter_id = calendar.meter_id and readings.ts = calendar.ts
where calendar.local_hour < 5 and readings.quality != 'spread'
group by all
having count(readings.kwh) >= {{ steps(4) }}
