-- One row per meter and interval: the numbers that calendar files give ahead, such as planned occupancy.
{{ config(lookback='0h', enabled=var('plan_names') | length > 0) }}

with planned as (
    select
        meters.meter_id,
        plans.meter_id is not null as is_own,
        plans.name,
        plans.value,
        plans.ts as opens,
        plans.until as closes
    from {{ source('plans') }} as plans
    inner join {{ source('meters') }} as meters on coalesce(plans.meter_id, meters.meter_id) = meters.meter_id
)

select
    grid.meter_id,
    grid.ts
    {%- for plan in var('plan_names') %},
    arg_max(planned.value, (planned.is_own, planned.opens, planned.value))
    filter (where planned.name = {{ plan | text }}) as planned_{{ plan }}
    {%- endfor %}
from {{ ref('grid') }} as grid
inner join (select *, {{ intervals(utc_day('opens'), 'closes') }} as slot from planned) as planned
    on
        grid.meter_id = planned.meter_id
        and epoch_us(grid.ts) // {{ var('resolution_seconds') * 1000000 }}
        = epoch_us(planned.slot) // {{ var('resolution_seconds') * 1000000 }}
where grid.ts >= planned.opens and grid.ts < planned.closes
group by all
