{# The number of intervals in so many hours. #}
{% macro steps(hours) -%}
    {{ (hours * var('steps_per_hour')) | int }}
{%- endmacro %}

{# An instant moved by a number of seconds. It is ten times quicker than adding an interval. #}
{% macro plus_seconds(instant, seconds) -%}
    make_timestamptz(epoch_us({{ instant }}) + ({{ seconds }})::bigint * 1000000)
{%- endmacro %}

{# The start of an instant's UTC day. #}
{% macro utc_day(instant) -%}
    make_timestamptz(epoch_us({{ instant }}) // 86400000000 * 86400000000)
{%- endmacro %}

{# The first origin whose horizon holds an interval. A feature keyed by ts may use what is known by then. #}
{% macro earliest_origin(ts) -%}
    {{ plus_seconds(ts, var('resolution_seconds') - var('horizon_seconds')) }}
{%- endmacro %}

{# Every interval start from `first` up to, but not including, `stop`, as rows. #}
{% macro intervals(first, stop) -%}
    make_timestamptz(unnest(range(
        epoch_us({{ first }}), epoch_us({{ stop }}), {{ var('resolution_seconds') * 1000000 }}
    )))
{%- endmacro %}
