{#
One row per row of `missing` (meter_id, ts, and first_ts, where its gap began) that an earlier reading can stand in
for. Only a day of the same kind, open or closed, may lend its load, until nothing else is left.
#}
{% macro fills(missing) -%}
    {%- set day, week, step = 86400, 7 * 86400, var('resolution_seconds') -%}
    with wanted as materialized (
        select
            gaps.meter_id,
            gaps.ts,
            gaps.first_ts,
            calendar.is_holiday,
            calendar.is_closed,
            calendar.minute_of_day,
            calendar.weekday::bigint as weekday,
            {{ plus_seconds('gaps.ts', 'meters.delay_seconds + ' ~ step) }} as known_at,
            (epoch_us(gaps.ts) - epoch_us(gaps.first_ts)) // 1000000 as elapsed
        from {{ missing }} as gaps
        inner join {{ ref('calendar') }} as calendar on gaps.meter_id = calendar.meter_id and gaps.ts = calendar.ts
        inner join {{ source('meters') }} as meters on gaps.meter_id = meters.meter_id
    ),

    -- In order: the latest Sunday for a public holiday, the same time whole weeks or days earlier, the last value.
    candidates as materialized (
        select
            meter_id,
            ts,
            known_at,
            is_closed,
            unnest(range(6)) as preference,
            unnest([
                case when is_holiday then weekday * {{ day }} + (elapsed - weekday * {{ day }} + {{ week }}) // {{ week }} * {{ week }} end,
                (elapsed // {{ week }} + 1) * {{ week }},
                (elapsed // {{ week }} + 2) * {{ week }},
                (elapsed // {{ week }} + 3) * {{ week }},
                (elapsed // {{ day }} + 1) * {{ day }},
                elapsed + {{ step }}
            ]) as seconds_back
        from wanted
    ),

    offers as materialized (
        select
            candidates.meter_id,
            candidates.ts,
            candidates.preference,
            candidates.is_closed,
            readings.ts as lent_ts,
            case
                when readings.usable_kwh is not null then readings.usable_kwh
                when readings.quality in ('ok', 'spread') and readings.known_at <= candidates.known_at then readings.kwh
            end as kwh
        from candidates
        inner join {{ ref('readings') }} as readings
            on
                candidates.meter_id = readings.meter_id
                and {{ plus_seconds('candidates.ts', '-candidates.seconds_back') }} = readings.ts
    ),

    near as materialized (
        select
            offers.meter_id,
            offers.ts,
            arg_min(offers.kwh, offers.preference)
            filter (where offers.is_closed = calendar.is_closed and offers.preference < 5) as like_kwh,
            arg_min(offers.kwh, offers.preference) as any_kwh
        from offers
        inner join {{ ref('calendar') }} as calendar on offers.meter_id = calendar.meter_id and offers.lent_ts = calendar.ts
        where offers.kwh is not null
        group by all
    ),

    -- What is left is rare, and is looked for in the whole of a meter's history, but for public holidays.
    unmatched as materialized (
        select wanted.* from wanted
        anti join near on wanted.meter_id = near.meter_id and wanted.ts = near.ts and near.like_kwh is not null
    ),

    history as materialized (
        select readings.meter_id, readings.ts, readings.usable_kwh as kwh, calendar.is_closed, calendar.minute_of_day
        from {{ ref('readings') }} as readings
        semi join unmatched on readings.meter_id = unmatched.meter_id and readings.ts < unmatched.first_ts
        inner join {{ ref('calendar') }} as calendar on readings.meter_id = calendar.meter_id and readings.ts = calendar.ts
        where readings.usable_kwh is not null and not calendar.is_holiday
    ),

    -- A meter that has never been read while closed is taken to stay at its base load.
    base_loads as (
        select gaps.meter_id, gaps.first_ts, greatest(quantile_cont(history.kwh, 0.2), 0) as kwh
        from (select distinct meter_id, first_ts from unmatched where is_closed) as gaps
        inner join history
            on
                gaps.meter_id = history.meter_id
                and gaps.first_ts > history.ts
                and {{ plus_seconds('gaps.first_ts', -week) }} <= history.ts
        group by all
    ),

    far as (
        select unmatched.meter_id, unmatched.ts, coalesce(history.kwh, base_loads.kwh) as kwh
        from unmatched
        asof left join history
            on
                unmatched.meter_id = history.meter_id
                and unmatched.is_closed = history.is_closed
                and unmatched.minute_of_day = history.minute_of_day
                and unmatched.first_ts > history.ts
        left join base_loads
            on unmatched.is_closed and unmatched.meter_id = base_loads.meter_id and unmatched.first_ts = base_loads.first_ts
    )

    select meter_id, ts, coalesce(near.like_kwh, far.kwh, near.any_kwh) as kwh
    from near
    full join far using (meter_id, ts)
    where coalesce(near.like_kwh, far.kwh, near.any_kwh) is not null
{%- endmacro %}
