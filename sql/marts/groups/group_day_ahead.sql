-- One row per group and day: its energy, peak demand and cost, with bands, for the same span as in day_ahead.
{{ config(lookback='0h', unique_key=['group_id', 'origin']) }}

with days as (
    select
        meter_id as group_id,
        origin,
        local_date,
        starts_at,
        ends_at,
        meters,
        members_hash,
        max({{ reading_age_hours() }}) as reading_age_hours,
        {{ day_totals('kwh') }}
    from {{ ref('group_day_steps') }} as steps
    group by meter_id, origin, local_date, starts_at, ends_at, meters, members_hash
),

member_costs as (
    select members.group_id, own.origin, generate_subscripts(own.costs, 1) as path, unnest(own.costs) as cost
    from {{ ref('day_path_costs') }} as own
    inner join {{ ref('group_meters') }} as members on own.meter_id = members.meter_id
),

costs as (
    select group_id, origin, meters, quantile_cont(cost, 0.1) as p10, quantile_cont(cost, 0.9) as p90
    from (select group_id, origin, count(*) as meters, sum(cost) as cost from member_costs group by group_id, origin, path)
    group by all
)

select
    days.group_id,
    {{ day_columns('meters') }}
from days
left join ({{ group_bands('issued_groups') }}) as bands
    on
        days.group_id = bands.group_id
        and days.origin = bands.origin
        and days.members_hash = bands.members_hash
        and days.starts_at = bands.day_starts_at
left join costs on days.group_id = costs.group_id and days.origin = costs.origin and days.meters = costs.meters
