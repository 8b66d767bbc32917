-- One row per meter and spell of readings that look like a fault. Three sound days end a spell.
{{ config(published=false) }}

with doubted as (
    select
        meter_id,
        ts,
        quality,
        coalesce(epoch(ts) - epoch(lag(ts) over (partition by meter_id order by ts)) > 3 * 86400, true) as is_first
    from {{ ref('readings') }}
    where quality in ('zero', 'stuck', 'spike')
),

spells as (
    select
        *,
        sum(is_first::integer) over (partition by meter_id order by ts) as spell
    from doubted
)

select
    meter_id,
    'suspect' as kind,
    min(ts) as ts,
    {{ plus_seconds('max(ts)', var('resolution_seconds')) }} as ends_at,
    printf(
        '%g h of readings look like a meter fault (%s), and the usual load stands in for them. '
        || 'A change that lasts three days is taken as real.',
        count(*) / {{ var('steps_per_hour') }}, string_agg(distinct quality, ', ' order by quality)
    ) as message
from spells
group by meter_id, spell
