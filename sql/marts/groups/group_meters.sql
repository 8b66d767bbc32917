-- One row per group and meter that counts towards its total. A meter that joined the project later is not missed
-- in the totals from before its first forecast.
{{ config(published=false) }}

with firsts as (
    select meter_id, min(origin) as origin from {{ source('output', 'issued') }}
    where status = 'current'
    group by meter_id
)

select
    members.group_id,
    members.meter_id,
    coalesce(firsts.origin, meters.first_ts) as counted_from,
    count(*) over own as members,
    min(meters.timezone) over own as timezone
from {{ ref('group_members') }} as members
inner join {{ source('meters') }} as meters on members.meter_id = meters.meter_id
left join firsts on members.meter_id = firsts.meter_id
where members.is_counted
window own as (partition by members.group_id)
