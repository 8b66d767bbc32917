-- One row per meter, the least sound first.
select
    meter_id as "Meter",
    100 * ok_share as "Sound (%)",
    100 * recent_ok_share as "Sound, last 7 days (%)",
    missing + "partial" as "Missing or partial",
    spread as "Spread",
    spike as "Spikes",
    zero as "Zeros",
    stuck as "Stuck",
    longest_gap_hours as "Longest gap (h)"
from data_quality
order by ok_share, meter_id
