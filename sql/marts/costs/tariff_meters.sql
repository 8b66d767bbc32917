-- One row per tariff, name in its `meters`, and meter that the name stands for: NULL if there is none. A pattern
-- that matches electricity meters matches no others, and none matches generation.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}

with names as (
    select tariff_id, unnest(meters) as name from {{ ref('tariff_terms') }}
),

named as (
    select names.*, meters.meter_id from names
    inner join {{ source('meters') }} as meters on names.name = meters.meter_id
    union all
    select names.*, members.meter_id from names
    inner join {{ source('groups') }} as members on names.name = members.group_id
),

matched as (
    select names.*, meters.meter_id
    from names
    anti join named using (tariff_id, name)
    inner join {{ source('meters') }} as meters on meters.meter_id glob names.name and meters.commodity != 'generation'
    qualify meters.commodity = 'electricity' or not bool_or(meters.commodity = 'electricity') over (partition by names.name)
)

select tariff_id, name, found.meter_id, meters.commodity = 'generation' as is_generation
from names
left join (from named union all from matched) as found using (tariff_id, name)
left join {{ source('meters') }} as meters on found.meter_id = meters.meter_id
