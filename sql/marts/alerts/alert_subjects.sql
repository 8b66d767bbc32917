-- One row per meter or group that can have alerts, and per meter that counts towards it.
{{ config(materialized='view', published=false) }}

with members as (
    select meter_id, meter_id as member_id, peak_limit_kw from {{ source('meters') }}
    union all
    select members.group_id, members.meter_id, settings.peak_limit_kw
    from {{ ref('group_members') }} as members
    inner join {{ source('groups') }} as settings using (group_id, meter_id)
    where members.is_counted
)

select
    members.*,
    count(*) over subject as members,
    min(meters.timezone) over subject as timezone,
    min(meters.commodity) over subject as commodity
from members
inner join {{ source('meters') }} as meters on members.member_id = meters.meter_id
window subject as (partition by members.meter_id)
