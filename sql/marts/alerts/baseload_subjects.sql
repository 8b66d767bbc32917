-- One row per meter or group whose night load is watched, and per meter that counts towards it.
{{ config(published=false) }}

with first_forecasts as (
    select meter_id, min(origin) as origin from {{ source('output', 'issued') }}
    group by meter_id
)

select
    subjects.*,
    -- What rose long before the first forecast is the building's history, and no news.
    min(least(first_forecasts.origin, meters.as_of)) over (partition by subjects.meter_id)::date
    - {{ var('alert_days', 30) }} as watched_from
from {{ ref('alert_subjects') }} as subjects
inner join {{ source('meters') }} as meters on subjects.member_id = meters.meter_id
left join first_forecasts on subjects.member_id = first_forecasts.meter_id
where subjects.commodity in ({{ var('alert_baseload_commodities', ['electricity']) | map('text') | join(', ') }})
