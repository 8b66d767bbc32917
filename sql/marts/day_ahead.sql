-- One row per meter and day: energy and peak demand, with bands, as forecast by day_ahead_hour. The span is the next
-- calendar day where the horizon reaches that far, and otherwise the 24 hours from the origin.
{{ config(lookback='75d', unique_key=['meter_id', 'origin']) }}

{{ with_day_bands(ref('day_totals'), 'meter_id') }}
