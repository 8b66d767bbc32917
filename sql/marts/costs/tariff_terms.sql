-- One row per [[tariffs]] table of the project file, in its order. A rate that comes from a table is NULL.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}
{% set shape = {
    'tariff_id': 'integer', 'meters': ['varchar'], 'currency': 'varchar', 'first': 'date', 'last': 'date',
    'per_kwh': 'double', 'export_per_kwh': 'double', 'kg_co2_per_kwh': 'double', 'standing_per_day': 'double',
    'demand_per_kw': 'double', 'capacity_kw': 'double', 'capacity_per_kw_day': 'double', 'excess_per_kw': 'double',
    'bands': [{
        'days': ['integer'], 'months': ['integer'], 'except_holidays': 'boolean', 'opens': 'integer', 'closes': 'integer',
        'per_kwh': 'double', 'export_per_kwh': 'double', 'kg_co2_per_kwh': 'double', 'demand_per_kw': 'double'
    }]
} %}

select unnest(from_json({{ var('declared_tariffs') | tojson | text }}, {{ [shape] | tojson | text }}), recursive := true)
