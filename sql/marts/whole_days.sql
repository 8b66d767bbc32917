-- One row per meter that consumes, and local day that was wholly measured. It changes once a day, which spares the
-- SQL models over it the hourly runs. Values are rounded, since their last digits vary with the order of a sum.
{{ config(published=false, lookback='2d', lookahead='2d') }}

select
    days.meter_id,
    days.ts,
    {{ plus_seconds('days.ts', 'days.measured_hours * 3600') }} as ends_at,
    days.local_date,
    days.commodity,
    days.currency,
    calendar.weekday,
    calendar.is_weekend,
    calendar.is_closed,
    calendar.is_declared_closed
    {%- for column in ('import_kwh', 'lowest_kw', 'out_of_hours_kwh', 'out_of_hours_cost') %},
    round(days.{{ column }}, 4) as {{ column }}
    {%- endfor %}
from {{ ref('daily_use') }} as days
inner join {{ ref('calendar_days') }} as calendar on days.meter_id = calendar.meter_id and days.local_date = calendar.local_date
where days.is_complete and days.commodity != 'generation'
