-- Names in a tariff's `meters` that are no meter, group or matching pattern.
{{ config(severity='warn', enabled=var('declared_tariffs') | length > 0) }}

select tariff_id, name as unknown_name from {{ ref('tariff_meters') }}
where meter_id is null
