-- One row per meter: the centre of the published star.
{{ config(materialized='view', unique_key='meter_id') }}

-- The empty row gives these four columns their types, whichever of them the seed has.
with details as (
    select
        null::varchar as name,
        null::varchar as building,
        null::double as floor_area_m2,
        null::varchar as parent
    where false
    union all by name
    select * from {{ ref('meter_details') }}
)

select
    settings.meter_id,
    settings.timezone,
    settings.holidays,
    settings.station,
    settings.peak_limit_kw,
    (settings.resolution_seconds // 60)::integer as resolution_minutes,
    settings.first_ts,
    status.last_reading_ts,
    status.is_stale,
    serving.run_id,
    {{ var('is_simulated') | lower }} as is_simulated,
    settings.commodity,
    settings.meter_id in (select meter_id from {{ ref('meter_parents') }}) as is_sub_meter,
    details.* exclude (meter_id)
from {{ source('meters') }} as settings
inner join {{ ref('meter_status') }} as status on settings.meter_id = status.meter_id
left join {{ source('output', 'serving') }} as serving on settings.meter_id = serving.meter_id
left join details on settings.meter_id = details.meter_id
