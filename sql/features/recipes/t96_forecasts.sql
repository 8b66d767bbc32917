-- One row per meter and origin: each station's temperature forecast for the last step, and its mean over the
-- horizon. A gap of up to four days is bridged linearly between forecasts issued by the origin, and until its far
-- side is issued the near side is held.
{{ config(
    recipe='t96',
    lookback='4d',
    lookahead=var('horizon_seconds') ~ 's',
    enabled='temperature' in var('forecast_variables'),
    standard_columns='*'
) }}
{% set day, ahead = 86400000000, (var('horizon_seconds') - var('resolution_seconds')) * 1000000 %}

with in_force as (
    select
        station,
        ts,
        value,
        {{ intervals('greatest(first_origin, ' ~ earliest_origin('ts') ~ ')', 'replaced_at') }} as origin
    from {{ ref('weather_issued') }}
    where variable = 'temperature'
),

issued as (
    select
        station,
        origin,
        max(value) filter (where epoch_us(ts) = epoch_us(origin) + {{ ahead }}) as last_value,
        avg(value) as mean_value
    from in_force
    group by all
),

forecasts as (
    select station, value, epoch_us(ts) as target, known_at, issued_at
    from {{ source('weather') }}
    where variable = 'temperature' and issued_at is not null
),

wanted as (
    select
        *,
        epoch_us(origin) + {{ ahead }} as last_target
    from (select {{ intervals('min(first_ts)', plus_seconds('max(as_of)', 1)) }} as origin from {{ source('meters') }})
    cross join (select distinct station from forecasts)
    left join issued using (station, origin)
),

sides as (
    select
        wanted.station,
        wanted.origin,
        wanted.last_target,
        arg_max({ 'at': near.target, 'value': near.value }, (near.target, near.known_at, near.issued_at, near.value))
        filter (where near.target <= wanted.last_target) as behind,
        arg_max({ 'at': near.target, 'value': near.value }, (-near.target, near.known_at, near.issued_at, near.value))
        filter (where near.target > wanted.last_target) as beyond
    from wanted
    inner join (select *, target // {{ day }} + unnest(range(-4, 5)) as utc_day from forecasts) as near
        on wanted.station = near.station and wanted.last_target // {{ day }} = near.utc_day
    where
        wanted.last_value is null and near.known_at <= wanted.origin
        and abs(near.target - wanted.last_target) <= {{ 4 * day }}
    group by all
),

bridged as (
    select
        station,
        origin,
        case
            when beyond is null then behind.value
            when beyond['at'] - behind['at'] <= {{ 4 * day }}
                then behind.value + (beyond.value - behind.value) * (last_target - behind['at']) / (beyond['at'] - behind['at'])
        end as bridged_value
    from sides
),

by_origin as (
    select
        origin
        {%- for station in var('forecast_stations') %},
        max(coalesce(last_value, bridged_value))
        filter (where station = {{ station | text }}) as {{ ('temperature_ahead_' ~ station) | name }},
        max(coalesce(mean_value, bridged_value))
        filter (where station = {{ station | text }}) as {{ ('temperature_mean_' ~ station) | name }}
        {%- endfor %}
    from wanted
    left join bridged using (station, origin)
    where coalesce(mean_value, bridged_value) is not null
    group by origin
)

select
    meters.meter_id,
    by_origin.*
from {{ source('meters') }} as meters
inner join by_origin on by_origin.origin between meters.first_ts and meters.as_of
