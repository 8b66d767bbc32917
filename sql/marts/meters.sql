-- One row per meter: the centre of the published star.
{{ config(materialized='view') }}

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
    {{ var('is_simulated') | lower }} as is_simulated
from {{ source('meters') }} as settings
inner join {{ ref('meter_status') }} as status on settings.meter_id = status.meter_id
left join {{ source('serving') }} as serving on settings.meter_id = serving.meter_id
