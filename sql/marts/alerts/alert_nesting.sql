-- One row per meter or group, and per other meter or group all of whose energy is a part of its own.
{{ config(published=false) }}

with counted as (
    select group_id, meter_id from {{ ref('group_members') }}
    where is_counted
),

held as (
    select group_id as outer_id, meter_id as inner_id from counted
    union
    select counted.group_id, parents.meter_id
    from counted
    inner join {{ ref('meter_parents') }} as parents on counted.meter_id = parents.parent_id
),

sizes as (
    select group_id, count(*) as meters from counted
    group by group_id
),

subgroups as (
    select held.outer_id, counted.group_id as inner_id
    from held
    inner join counted on held.inner_id = counted.meter_id
    inner join sizes on counted.group_id = sizes.group_id
    group by held.outer_id, counted.group_id, sizes.meters
    having count(*) = sizes.meters
)

select parent_id as outer_id, meter_id as inner_id from {{ ref('meter_parents') }}
union all
select outer_id, inner_id from held
union all
-- Of two groups with the same meters, the later by name holds the other.
select outer_id, inner_id from subgroups
anti join subgroups as reverse
    on subgroups.outer_id = reverse.inner_id and subgroups.inner_id = reverse.outer_id and subgroups.outer_id <= reverse.outer_id
