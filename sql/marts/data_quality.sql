-- One row per meter: how many of its intervals are sound, and what is wrong with the rest.
{{ config(materialized='view', unique_key='meter_id') }}
{% set faults = ['missing', 'partial', 'spread', 'spike', 'zero', 'stuck'] %}

-- Counting the few faults, and not the many sound readings, keeps this quick for a fleet.
with spans as (
    select
        meter_id,
        count(*) as intervals,
        least(intervals, {{ steps(7 * 24) }}) as recent_intervals,
        {{ plus_seconds('max(ts)', var('resolution_seconds') - 7 * 86400) }} as recent_from
    from {{ ref('readings') }}
    group by meter_id
),

faults as (
    select meter_id, ts, quality from {{ ref('readings') }}
    where quality != 'ok'
),

longest as (
    select meter_id, max(epoch(last_ts) - epoch(first_ts) + {{ var('resolution_seconds') }}) / 3600 as hours
    from {{ ref('gaps') }}
    group by meter_id
)

select
    spans.meter_id,
    spans.intervals,
    spans.intervals - count(faults.ts) as ok,
    {%- for fault in faults %}
    count(*) filter (where faults.quality = {{ fault | text }}) as {{ fault | name }},
    {%- endfor %}
    1 - count(faults.ts) / nullif(spans.intervals, 0) as ok_share,
    1 - count(*) filter (where faults.ts >= spans.recent_from) / nullif(spans.recent_intervals, 0) as recent_ok_share,
    coalesce(longest.hours, 0) as longest_gap_hours
from spans
left join faults on spans.meter_id = faults.meter_id
left join longest on spans.meter_id = longest.meter_id
group by spans.meter_id, spans.intervals, spans.recent_intervals, longest.hours
