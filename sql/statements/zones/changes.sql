-- One row per change of the zone $1's offset from UTC, and one for the offset that it starts with, in seconds.
-- No offset has lasted less than a week, so the search narrows from 4 days to 75 minutes to one minute.
create or replace temp macro offset_at(moment, zone_name) as
(epoch(to_timestamp(moment) at time zone zone_name) - moment)::integer;

with spans as (
    select moment, offset_at(moment, $1) as utc_offset
    from range(epoch(date '1979-01-01')::bigint, epoch(today() + interval 35 year)::bigint, 345600) as series (moment)
    qualify utc_offset is distinct from lag(utc_offset) over (order by moment)
),

hours as (
    select utc_offset, min(earlier) as moment
    from (select moment as found, utc_offset, unnest(range(moment, moment - 345600, -4500)) as earlier from spans)
    where offset_at(earlier, $1) = utc_offset
    group by found, utc_offset
)

select min(earlier) as moment, utc_offset
from (select moment as found, utc_offset, unnest(range(moment, moment - 4500, -60)) as earlier from hours)
where offset_at(earlier, $1) = utc_offset
group by found, utc_offset
order by moment;
