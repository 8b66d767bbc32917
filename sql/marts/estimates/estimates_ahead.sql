-- One row per meter and interval after its newest reading: its latest forecast, and before that a fill.
{{ config(published=false) }}

with forecast as (
    select latest.meter_id, latest.ts, latest.expected_kwh as kwh
    from {{ ref('latest_forecasts') }} as latest
    inner join {{ ref('newest_readings') }} as newest on latest.meter_id = newest.meter_id
    where latest.ts > newest.last_reading_ts
),

filled as ({{ fills(ref('unread_intervals')) }})

select meter_id, ts, kwh, 'forecast' as basis from forecast
union all
select meter_id, ts, kwh, 'filled' as basis from filled
anti join forecast using (meter_id, ts)
