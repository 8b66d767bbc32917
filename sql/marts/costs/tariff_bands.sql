-- One row per tariff and band, numbered from 1. Among `days`, 8 stands for public holidays.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}

select tariff_id, generate_subscripts(bands, 1)::integer as band, unnest(bands, recursive := true)
from {{ ref('tariff_terms') }}
