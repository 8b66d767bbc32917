-- One row per meter and step, from the meter's newest origin and the version in service. A stale meter's forecast
-- rests on old readings.
with newest as (
    select meter_id, max(origin) as origin from {{ source('issued') }}
    group by meter_id
),

chosen as (
    select issued.meter_id, issued.origin, issued.run_id
    from {{ source('issued') }} as issued
    semi join newest on issued.meter_id = newest.meter_id and issued.origin = newest.origin
    left join {{ source('serving') }} as serving on issued.meter_id = serving.meter_id and issued.run_id = serving.run_id
    qualify row_number() over (partition by issued.meter_id order by serving.run_id is null, issued.issued_at desc) = 1
)

select
    forecasts.* exclude (band_scale, previous_day_kwh, previous_week_kwh),
    status.is_stale
from {{ ref('forecasts') }} as forecasts
semi join chosen using (meter_id, origin, run_id)
inner join {{ ref('meter_status') }} as status on forecasts.meter_id = status.meter_id
where forecasts.origin >= (select min(origin) from newest)
order by forecasts.meter_id, forecasts.step
