{# How old the newest reading was at the origin. #}
{% macro reading_age_hours() -%}
    (epoch(origin) - epoch(readings_until)) / 3600
{%- endmacro %}

{# The steps of one forecast for each meter_id and origin in `wanted`, by the version in service if it made one. #}
{% macro standing_forecasts(wanted) -%}
    select forecasts.* from {{ ref('forecasts') }} as forecasts
    semi join (
        select issued.meter_id, issued.origin, issued.issued_at
        from {{ source('output', 'issued') }} as issued
        semi join {{ wanted }} as wanted on issued.meter_id = wanted.meter_id and issued.origin = wanted.origin
        left join {{ source('output', 'serving') }} as serving on issued.meter_id = serving.meter_id and issued.run_id = serving.run_id
        where issued.status != 'withdrawn'
        qualify row_number() over (
            partition by issued.meter_id, issued.origin
            order by serving.run_id is null, issued.status = 'hindsight', issued.issued_at desc
        ) = 1
    ) as chosen using (meter_id, origin, issued_at)
    where forecasts.origin >= (select min(origin) from {{ wanted }})
{%- endmacro %}

{# As aggregates over the forecasts of one interval: the earliest of them, and the latest. #}
{% macro earliest_and_latest() -%}
    min(origin) as forecast_origin,
    max(forecasts.step) as step,
    arg_min(forecasts.kwh, origin) as kwh,
    arg_min(forecasts.p10, origin) as p10,
    arg_min(forecasts.p90, origin) as p90,
    arg_max(forecasts.kwh, origin) as latest_kwh
{%- endmacro %}
