-- One row per station and origin: each variable's newest observation known by then, if it is under two days old.
{{ config(lookback='2d', enabled=var('weather_variables') | length > 0) }}
{% set step = var('resolution_seconds') * 1000000 %}

with clock as (
    select epoch_us(min(first_ts)) as opens, epoch_us(max(as_of)) as closes from {{ source('meters') }}
),

observed as (
    select
        station,
        variable,
        epoch_us(known_at) as known,
        arg_max(value, ts) as value
    from {{ source('weather') }}
    where issued_at is null
    group by all
),

in_force as (
    select
        *,
        least(lead(known) over (partition by station, variable order by known), known + 172800000000) as replaced
    from observed
),

by_origin as (
    select
        station,
        variable,
        value,
        unnest(range(
            opens + (greatest(known, opens) - opens + {{ step - 1 }}) // {{ step }} * {{ step }},
            least(replaced, closes + 1),
            {{ step }}
        )) as origin
    from in_force cross join clock
)

select
    station,
    make_timestamptz(origin) as origin
    {%- for variable in var('weather_variables') %},
    max(value) filter (where variable = {{ variable | text }}) as {{ variable | name }}
    {%- endfor %}
from by_origin
group by all
