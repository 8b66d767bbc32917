-- One row per unbroken span of data, of the meters in $1 and of each weather station and variable.
-- A reading that is judged a fault counts as a gap.
with pieces as (
    select
        readings.meter_id as name,
        'kwh' as variable,
        readings.ts,
        readings.ts + to_seconds(meters.resolution_seconds) as until
    from main.readings as readings
    inner join {facts}.meters as meters on readings.meter_id = meters.meter_id
    where list_contains($1, readings.meter_id) and readings.quality in ('ok', 'spread')
    union all
    select distinct station, variable || if(issued_at is null, '', ' forecast'), ts, until from {facts}.weather
),

marked as (
    select
        *,
        ts > max(until) over (
            partition by name, variable order by ts, until rows between unbounded preceding and 1 preceding
        ) as follows_gap
    from pieces
),

numbered as (
    select
        *,
        count(*) filter (where follows_gap) over (partition by name, variable order by ts, until) as span
    from marked
)

select
    name,
    variable,
    min(ts) as ts,
    max(until) as until,
    lead(min(ts)) over (partition by name, variable order by span) as next_ts
from numbered
group by name, variable, span
