-- One row per group and step, from the newest origin of its meters. kwh is the sum of their expected_kwh. It is NULL
-- if one of them could not be forecast, and missing_meters then says which.
{{ config(unique_key=['group_id', 'ts']) }}

with newest as (
    select members.group_id, max(latest.origin) as origin, max(latest.step) as steps
    from {{ ref('latest_forecasts') }} as latest
    inner join {{ ref('group_meters') }} as members on latest.meter_id = members.meter_id
    group by members.group_id
),

wanted as (
    select newest.*, members.meter_id, status.is_stale
    from newest
    inner join {{ ref('group_meters') }} as members on newest.group_id = members.group_id
    inner join {{ ref('meter_status') }} as status on members.meter_id = status.meter_id
),

slots as (select *, unnest(range(1, steps + 1))::integer as step from wanted),

sums as (
    select
        slots.group_id,
        slots.origin,
        max(steps.ts) as ts,
        slots.step,
        {{ group_sums() }},
        bool_or(slots.is_stale) as is_stale,
        string_agg(slots.meter_id, ', ' order by slots.meter_id) filter (where steps.kwh is null) as missing_meters,
        min(steps.readings_until) as readings_until
    from slots
    left join ({{ standing_forecasts('wanted') }}) as steps
        on slots.meter_id = steps.meter_id and slots.origin = steps.origin and slots.step = steps.step
    group by slots.group_id, slots.origin, slots.step
)

select
    group_id,
    origin,
    ts,
    step,
    {%- for column in ('kwh', 'p10', 'p90') %}
    if(missing_meters is null, {{ column }}, null) as {{ column }},
    {%- endfor %}
    is_stale,
    meters,
    missing_meters,
    {{ reading_age_hours() }} as reading_age_hours
from ({{ with_group_band('sums', 'issued_groups') }})
where ts is not null
order by group_id, step
