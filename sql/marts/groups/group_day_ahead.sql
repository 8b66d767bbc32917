-- One row per group and day: its energy and peak demand, with bands, for the same span as in day_ahead.
{{ config(lookback='75d', unique_key=['group_id', 'origin']) }}

{{ with_day_bands(ref('group_day_totals'), 'group_id') }}
