-- One row per meter and origin: the previous local day's mean and highest temperature and its mean irradiance,
-- from what is known of that day by the origin.
{{ config(recipe='valladolid', lookback='3d', enabled=var('weather_variables') | length > 0, standard_columns='*') }}

with sites as (
    select distinct station, timezone from {{ source('meters') }}
),

observed as (
    select
        coalesce(sites.station, '') as site,
        sites.timezone,
        (weather.ts + (weather.until - weather.ts) / 2) at time zone sites.timezone as local_time,
        weather.known_at,
        weather.variable,
        weather.value
    from {{ source('weather') }} as weather
    inner join sites on coalesce(sites.station, weather.station) = weather.station
    where weather.issued_at is null and weather.variable in ('temperature', 'temperature_max', 'irradiance')
),

days_so_far as (
    select distinct on (site, timezone, next_date, known_at)
        site,
        timezone,
        local_time::date + 1 as next_date,
        known_at,
        avg(value) filter (where variable = 'temperature') over so_far as temperature,
        max(value) filter (where variable != 'irradiance') over so_far as temperature_max,
        avg(value) filter (where variable = 'irradiance') over so_far as irradiance
    from observed
    window so_far as (partition by site, timezone, local_time::date order by known_at)
),

origins as (
    select
        calendar.meter_id,
        calendar.ts as origin,
        calendar.local_date,
        meters.timezone,
        coalesce(meters.station, '') as site
    from {{ ref('calendar') }} as calendar
    inner join {{ source('meters') }} as meters on calendar.meter_id = meters.meter_id
    where calendar.ts <= meters.as_of
)

select
    origins.meter_id,
    origins.origin,
    days.temperature as yesterday_temperature,
    days.temperature_max as yesterday_temperature_max,
    days.irradiance as yesterday_irradiance
from origins
asof inner join days_so_far as days
    on
        origins.site = days.site and origins.timezone = days.timezone and origins.local_date = days.next_date
        and origins.origin >= days.known_at
