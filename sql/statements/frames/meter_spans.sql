-- One row per meter: the span of its known readings, less any stray ones such as a mistyped date leaves.
-- Gaps of over three days part the readings into stretches. Any but the longest is stray if the nearest other
-- stretch is over ten times its own length away.
with whole as (
    select
        meter_id,
        min(epoch_us(ts)) // 1000000 as opens,
        max(epoch_us(until)) // 1000000 as closes,
        closes - opens - sum(epoch_us(until) - epoch_us(ts)) // 1000000 > 3 * 86400 as may_have_gap
    from {facts}.readings
    group by meter_id
),

periods as (
    select meter_id, min(epoch_us(ts)) // 1000000 as opens, max(epoch_us(until)) // 1000000 as closes
    from {facts}.readings semi join (select meter_id from whole where may_have_gap) using (meter_id)
    group by meter_id, epoch_us(ts) // (3 * 86400000000)
    union all
    select meter_id, opens, closes from whole
    where not may_have_gap
),

marked as (
    select *, opens - lag(closes) over (partition by meter_id order by opens) > 3 * 86400 as follows_gap from periods
),

numbered as (
    select *, count(*) filter (where follows_gap) over (partition by meter_id order by opens) as stretch from marked
),

stretches as (
    select meter_id, min(opens) as opens, max(closes) as closes from numbered
    group by meter_id, stretch
),

kept as (
    select * from stretches
    window in_time as (partition by meter_id order by opens)
    qualify
        closes - opens = max(closes - opens) over (partition by meter_id)
        or 10 * (closes - opens) >= least(opens - lag(closes) over in_time, lead(opens) over in_time - closes)
),

placed as (
    select
        meter_id,
        resolution_seconds as step,
        epoch(first_ts)::bigint as start,
        epoch(as_of)::bigint - delay_seconds as known,
        min(opens) as opens,
        max(closes) as closes
    from {facts}.meters left join kept using (meter_id)
    group by all
)

select
    meter_id,
    to_timestamp(coalesce(start + (opens - start) // step * step, start)) as first_ts,
    to_timestamp(least(known, start + (closes - start + step - 1) // step * step)) as known_until
from placed
