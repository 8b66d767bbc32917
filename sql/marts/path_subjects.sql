-- One row per meter or group whose sample paths a job keeps: those with a peak limit or, up to a number, a tariff.
-- A small project keeps every meter's, for the ranges of the report's totals.
{{ config(published=false) }}

select meter_id from {{ source('meters') }}
qualify peak_limit_kw is not null or count(*) over () <= 20
union
select group_id from {{ source('groups') }}
where peak_limit_kw is not null
{%- if var('declared_tariffs') %}
union
(
    select meter_id from (select distinct meter_id from {{ ref('tariff_meters') }} where meter_id is not null)
    qualify count(*) over () <= {{ var('most_priced_paths', 500) }}
)
{%- endif %}
