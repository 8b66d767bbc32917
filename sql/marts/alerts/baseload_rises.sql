-- One row per meter or group and lasting rise in its night load. The reference is fixed when the rise begins, so
-- it does not learn the fault as a forecast does. ends_on is NULL until the load has come back.
{{ config(published=false) }}
{% set rise = var('alert_baseload_rise', 0.12) %}

with nights as (
    select subjects.meter_id, subjects.watched_from, nights.local_date, sum(nights.kw) as kw
    from {{ ref('night_load') }} as nights
    inner join {{ ref('baseload_subjects') }} as subjects on nights.meter_id = subjects.member_id
    where nights.local_date >= subjects.watched_from - 31
    group by subjects.meter_id, subjects.watched_from, subjects.members, nights.local_date
    having count(*) = subjects.members
),

compared as (
    select
        *,
        median(kw) over (by_date rows between 5 preceding and 1 preceding) as recent_kw,
        median(kw) over month_before as month_kw,
        count(*) over month_before as month_nights,
        min(kw) over next_three as lowest_kw,
        max(kw) over next_three as highest_kw,
        count(*) over next_three = 3 as has_three
    from nights
    window
        by_date as (partition by meter_id order by local_date),
        month_before as (by_date range between interval 28 days preceding and interval 1 day preceding),
        next_three as (by_date rows between current row and 2 following)
),

-- The month keeps the end of a holiday from counting as a rise. One rise passes the test on several nights running.
rises as (
    select meter_id, watched_from, local_date, greatest(recent_kw, month_kw) as reference_kw
    from compared
    where
        has_three and month_nights >= 14
        and lowest_kw - recent_kw > greatest({{ rise }} * abs(recent_kw), 0.1)
        and lowest_kw - month_kw > {{ rise }} * 2 / 3 * abs(month_kw)
    qualify coalesce(local_date - lag(local_date) over (partition by meter_id order by local_date) > 3, true)
)

select
    rises.meter_id,
    rises.local_date as starts_on,
    min(later.local_date) filter (
        where later.has_three and later.highest_kw <= rises.reference_kw + {{ rise }} / 2 * abs(rises.reference_kw)
    ) as ends_on,
    rises.reference_kw,
    avg(later.kw) as mean_kw,
    median(later.kw) as night_kw
from rises
inner join compared as later on rises.meter_id = later.meter_id and rises.local_date <= later.local_date
where rises.local_date >= rises.watched_from
group by rises.meter_id, rises.local_date, rises.reference_kw
