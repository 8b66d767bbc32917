-- One row per meter and origin, where no source forecasts temperature: each station's newest observation and its
-- mean over the last day, which are what persistence would forecast.
{{ config(
    recipe='t96',
    lookback='1d',
    enabled='temperature' in var('weather_variables') and 'temperature' not in var('forecast_variables'),
    standard_columns='*'
) }}

with observed as (
    select
        station,
        origin,
        temperature,
        avg(temperature) over (partition by station order by epoch_us(origin) range 86399000000 preceding) as day_mean
    from {{ ref('weather_known') }}
),

by_origin as (
    select
        origin
        {%- for station in var('weather_stations') %},
        max(temperature) filter (where station = {{ station | text }}) as {{ ('temperature_now_' ~ station) | name }},
        max(day_mean) filter (where station = {{ station | text }}) as {{ ('temperature_mean_' ~ station) | name }}
        {%- endfor %}
    from observed
    group by origin
)

select
    meters.meter_id,
    by_origin.*
from {{ source('meters') }} as meters
inner join by_origin on by_origin.origin between meters.first_ts and meters.as_of
