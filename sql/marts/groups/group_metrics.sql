-- One row per group: the scores of its summed backtest, where all of its meters were measured. pinball and coverage
-- are from a sample of the origins.
{{ config(unique_key='group_id') }}

with sums as (
    select members.group_id, steps.origin, steps.step, {{ group_sums() }}, sum(steps.actual_kwh) as actual_kwh
    from {{ ref('backtests') }} as steps
    inner join {{ ref('group_meters') }} as members on steps.meter_id = members.meter_id
    where steps.model = 'ensemble'
    group by members.group_id, steps.origin, steps.step
    having count(steps.actual_kwh) = max(members.members)
)

select
    group_id,
    {{ scores() }}
from ({{ with_group_band('sums', 'backtested_groups') }})
group by group_id
