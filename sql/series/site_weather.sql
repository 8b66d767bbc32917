-- One row per site and origin: the newest weather, and its mean over 24 hours. A site is a station, or '' for
-- the mean of all stations.
{{ config(lookback='1d', enabled=var('weather_variables') | length > 0) }}

with sites as (
    select
        unnest([station, '']) as site,
        * exclude (station)
    from {{ ref('weather_known') }}
),

newest as (
    select
        site,
        origin
        {%- for variable in var('weather_variables') %},
        avg({{ variable | name }}) as {{ variable }}_now
        {%- endfor %}
    from sites
    where site in (select coalesce(station, '') from {{ source('meters') }})
    group by all
)

select
    *
    {%- for variable in var('weather_variables') %},
    avg({{ variable }}_now) over last_day as {{ variable }}_day_mean
    {%- endfor %}
from newest
window last_day as (partition by site order by epoch_us(origin) range 86399000000 preceding)
