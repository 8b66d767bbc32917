-- One row per group: the scores of its summed backtest, where all of its meters were measured.
with sizes as (
    select group_id, count(*) as meters from {{ source('groups') }}
    group by group_id
),

sums as (
    select
        members.group_id,
        backtests.origin,
        backtests.step,
        count(backtests.actual_kwh) as meters,
        sum(backtests.actual_kwh) as actual_kwh,
        sum(backtests.kwh) as kwh,
        sum(backtests.kwh - backtests.p10) as below_kwh,
        sum(backtests.p90 - backtests.kwh) as above_kwh
    from {{ ref('backtests') }} as backtests
    inner join {{ source('groups') }} as members on backtests.meter_id = members.meter_id
    where backtests.model = 'ensemble'
    group by all
),

banded as (
    select
        sums.*,
        sums.kwh - sums.below_kwh * coalesce(bands.below[sums.step], 1) as p10,
        sums.kwh + sums.above_kwh * coalesce(bands.above[sums.step], 1) as p90
    from sums
    semi join sizes using (group_id, meters)
    left join {{ source('group_bands') }} as bands on sums.group_id = bands.group_id
)

select
    group_id,
    {{ scores() }}
from banded
group by group_id
