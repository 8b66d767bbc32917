-- One row per meter, origin and interval: the newest weather forecast issued by the origin.
{{ config(
    materialized='view',
    lookback='0h',
    lookahead=var('horizon_seconds') ~ 's',
    enabled=var('forecast_variables') | length > 0,
    standard_columns=var('forecast_variables') | suffixed('_forecast'),
    shared_by='station'
) }}

with issued as (
    select
        *,
        unnest([station, '']) as site
    from {{ ref('weather_issued') }}
),

by_origin as (
    select
        site,
        variable,
        ts,
        value,
        {{ intervals('greatest(first_origin, ' ~ earliest_origin('ts') ~ ')', 'replaced_at') }} as origin
    from issued
    where site in (select coalesce(station, '') from {{ source('meters') }})
),

by_site as (
    select
        site,
        origin,
        ts
        {%- for variable in var('forecast_variables') %},
        avg(value) filter (where variable = {{ variable | text }}) as {{ variable }}_forecast
        {%- endfor %}
    from by_origin
    group by all
)

select
    meters.meter_id,
    by_site.* exclude (site)
from {{ source('meters') }} as meters
inner join by_site on coalesce(meters.station, '') = by_site.site
where by_site.origin between meters.first_ts and meters.as_of
