-- One row per meter and origin: the newest weather observed by then at its station, or averaged over all of them.
{{ config(
    materialized='view',
    lookback='0h',
    enabled=var('weather_variables') | length > 0,
    standard_columns=var('weather_variables') | suffixed('_now', '_day_mean')
) }}

select
    meters.meter_id,
    weather.* exclude (site)
from {{ source('meters') }} as meters
inner join {{ ref('site_weather') }} as weather on coalesce(meters.station, '') = weather.site
where weather.origin between meters.first_ts and meters.as_of
