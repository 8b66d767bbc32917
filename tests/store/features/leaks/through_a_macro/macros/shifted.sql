{% macro shifted(column) %}
    lead({{ column }})
    over (partition by meter_id order by ts)
{% endmacro %}
