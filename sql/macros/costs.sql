{# What an interval's energy costs, less what its export earns, at the rates of a row of interval_prices. #}
{% macro energy_cost(kwh, prices='prices') -%}
    ({{ kwh }}) * if({{ kwh }} < 0, {{ prices }}.export_per_kwh, {{ prices }}.per_kwh)
{%- endmacro %}

{# As an aggregate: a sum that is NULL if any of its parts is. #}
{% macro whole_sum(value) -%}
    if(count({{ value }}) = count(*), sum({{ value }}), null)
{%- endmacro %}

{# As an aggregate: the currency that all rows share, or NULL. #}
{% macro one_currency(currency='prices.currency') -%}
    if(count({{ currency }}) = count(*) and min({{ currency }}) = max({{ currency }}), min({{ currency }}), null)
{%- endmacro %}

{# As an aggregate: a sum of money, which is NULL if a part has no price or the currencies differ. #}
{% macro money(value, currency='prices.currency') -%}
    if({{ one_currency(currency) }} is not null, {{ whole_sum(value) }}, null)
{%- endmacro %}

{# What a month's highest import costs, with the columns of a row of monthly_demand. #}
{% macro demand_cost(peak_kw, demand='demand') -%}
    {{ demand }}.month_share * (
        {{ peak_kw }} * {{ demand }}.demand_per_kw
        + greatest({{ peak_kw }} - {{ demand }}.capacity_kw, 0) * {{ demand }}.excess_per_kw
    )
{%- endmacro %}
