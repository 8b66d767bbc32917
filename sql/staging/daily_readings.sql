-- One row per meter and UTC day: the extremes of its readings.
{{ config(lookback='0h', lookahead='1d') }}

select
    meter_id,
    {{ utc_day('ts') }} as ts,
    min(timely_kwh) as lowest_kwh,
    max(abs(timely_kwh)) as peak_kwh,
    bool_or(is_flat) as has_flat_run
from {{ ref('reading_runs') }}
group by all
