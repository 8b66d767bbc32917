-- One row per instant at which a leak is likelier to show than on an ordinary day.
with zone as (
    select min(timezone) as zone_name, max(delay_seconds) as delay from raw.meters
),

days as (
    select
        instant,
        (instant at time zone zone_name) - (instant at time zone 'UTC') as utc_offset
    from zone, range($first, $last, interval 6 hour) as series (instant)
),

clock_changes as (
    select instant from days
    qualify utc_offset != lead(utc_offset) over (order by instant)
    order by instant limit 2
),

spans as (
    select
        until + to_seconds(delay_seconds) as instant,
        lead(ts) over (partition by meter_id order by ts) > until as opens_gap,
        kwh
    from raw.readings inner join raw.meters using (meter_id)
)

select instant - interval 1 hour from clock_changes
union all
select instant + interval 12 hour from clock_changes
union all
select min((day + interval 10 hour) at time zone zone_name) from raw.holidays, zone
where day > $first + interval 1 day
union all
select min(instant) + to_seconds($resolution) from spans
where opens_gap and instant > $first + interval 14 day
union all
select arg_max(instant, abs(kwh)) from spans
