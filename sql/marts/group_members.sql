-- One row per group and meter in it. A sub-meter is not counted in a group that also holds a meter above it.
{{ config(unique_key=['group_id', 'meter_id']) }}

with covered as (
    select distinct members.group_id, parents.meter_id
    from {{ ref('meter_parents') }} as parents
    inner join {{ source('groups') }} as members on parents.parent_id = members.meter_id
)

select
    members.group_id,
    members.meter_id,
    covered.meter_id is null as is_counted
from {{ source('groups') }} as members
left join covered on members.group_id = covered.group_id and members.meter_id = covered.meter_id
