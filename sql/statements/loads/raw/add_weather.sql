-- $1 holds, for each source: its id, its delay and that of its irradiance, its lead if it is a forecast
-- or stands in for one, and 1 if it stands in. Times are in seconds.
insert into raw.weather
with sources as (select unnest($1::bigint[][]) as timing),

held as (
    select
        records.*,
        sources.timing[4] as lead_seconds,
        sources.timing[5] = 1 as is_stand_in,
        if(records.channel = 'irradiance', sources.timing[3], sources.timing[2]) as delay_seconds
    from loads.records
    inner join windows on records.series = windows.series
    inner join live_loads on records.load_id = live_loads.load_id
    inner join sources on live_loads.source_id = sources.timing[1]
    where records.value is not null and records.ts >= windows.opens and records.ts < windows.closes
),

issues as (
    select
        *,
        issued_at as issue,
        coalesce(issued_at, until) + to_seconds(delay_seconds) as known_at,
        false as stands_in
    from held
    where lead_seconds is null or is_stand_in
    union all
    select
        *,
        ts - to_seconds(lead_seconds) as issue,
        ts - to_seconds(lead_seconds - if(is_stand_in, 0, delay_seconds)) as known_at,
        is_stand_in as stands_in
    from held
    where lead_seconds is not null
)

select series, channel, ts, until, issue, known_at, value, stands_in
from issues
-- A day's value stands beside the value of its first hour. Otherwise the latest load wins.
qualify
    row_number() over (
        partition by series, channel, ts, issue, seconds >= 86400 order by load_id desc, fold desc
    ) = 1
order by series, channel, ts, issue;
