{#
The rows of `spells` (meter_id, kind, ts, ends_at, excess_kwh), with own_share: the share of the excess that is not
in an alert of a meter or group inside this one. A row with under a quarter left is dropped, as no news.
#}
{% macro with_own_share(spells) -%}
    with inside as (
        select outers.meter_id, outers.kind, outers.ts, inners.meter_id as inner_id, sum(inners.excess_kwh) as excess_kwh
        from {{ spells }} as outers
        inner join {{ ref('alert_nesting') }} as nesting on outers.meter_id = nesting.outer_id
        inner join {{ spells }} as inners on nesting.inner_id = inners.meter_id and outers.kind = inners.kind
        where inners.ts < outers.ends_at and outers.ts < inners.ends_at
        group by all
    ),

    held_by_another as (
        select inside.meter_id, inside.kind, inside.ts, nesting.inner_id
        from inside
        inner join {{ ref('alert_nesting') }} as nesting on inside.inner_id = nesting.outer_id
    ),

    reported as (
        select meter_id, kind, ts, sum(excess_kwh) as excess_kwh
        from inside
        anti join held_by_another using (meter_id, kind, ts, inner_id)
        group by all
    )

    select
        spells.*,
        if(reported.excess_kwh is null, 1, 1 - reported.excess_kwh / nullif(spells.excess_kwh, 0)) as own_share
    from {{ spells }} as spells
    left join reported using (meter_id, kind, ts)
    where own_share >= 0.25
{%- endmacro %}
