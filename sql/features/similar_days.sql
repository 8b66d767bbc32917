-- One row per meter and interval: the load at the same local time on earlier days of the same kind, as far as
-- it is known at the earliest origin.
{{ config(
    materialized='view',
    lookback='35d',
    estimates_load=true,
    standard_columns=['similar_last_kwh', 'similar_median_kwh']
) }}

with loads as (
    select
        loads.meter_id,
        loads.ts,
        loads.kwh,
        calendar.is_workday,
        calendar.minute_of_day,
        -- Loads that arrive together are kept in order, a microsecond apart for each minute between them.
        epoch_us(loads.known_at) - (epoch_us(loads.known_at) - epoch_us(loads.ts)) // 60000000 as known,
        known - epoch_us({{ earliest_origin('loads.ts') }}) as unknown_for
    from {{ ref('load_filled') }} as loads
    inner join {{ ref('calendar') }} as calendar on loads.meter_id = calendar.meter_id and loads.ts = calendar.ts
),

profiles as (
    select
        meter_id,
        ts,
        (list(kwh) over similar_days)[-5:] as last_five
    from loads
    window similar_days as (
        partition by meter_id, is_workday, minute_of_day order by known
        range between {{ 35 * 86400000000 }} preceding and unknown_for preceding
    )
)

select
    meter_id,
    ts,
    last_five[-1] as similar_last_kwh,
    list_median(last_five) as similar_median_kwh
from profiles
