-- One row per group, test origin and step: the sum of its meters' backtests, with its band uncalibrated.
{{ config(published=false) }}

select
    members.group_id,
    members.timezone,
    steps.origin,
    steps.ts,
    steps.step,
    {{ group_sums() }},
    if(count(steps.actual_kwh) = count(*), sum(steps.actual_kwh), null) as actual_kwh,
    {{ plus_seconds('steps.origin', '-max(members.wait_seconds)') }} as readings_until
from {{ ref('backtests') }} as steps
inner join {{ ref('group_meters') }} as members on steps.meter_id = members.meter_id
where steps.model = 'ensemble'
group by members.group_id, members.timezone, steps.origin, steps.ts, steps.step
having count(*) = max(members.members)
