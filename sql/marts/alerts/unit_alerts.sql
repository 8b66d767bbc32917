-- One row per meter and lasting jump of its readings by a power of ten, as when kWh become Wh.
{{ config(published=false) }}

with compared as (
    select
        meter_id,
        ts,
        has_flat_run or lag(has_flat_run, 7) over by_meter as is_flat,
        log10(nullif(peak_kwh, 0) / nullif(lag(peak_kwh, 7) over by_meter, 0)) as peak_power,
        log10(nullif(abs(lowest_kwh), 0) / nullif(abs(lag(lowest_kwh, 7) over by_meter), 0)) as base_power
    from {{ ref('daily_readings') }}
    window by_meter as (partition by meter_id order by ts)
),

jumps as (
    select
        meter_id,
        ts,
        round(peak_power)::integer as power,
        abs(base_power - power) < 0.3 as moves_base
    from compared
    where abs(peak_power) > 0.7 and abs(peak_power - round(peak_power)) < 0.3 and not is_flat
),

starts as (
    select
        *,
        coalesce(epoch(ts) - epoch(lag(ts) over (partition by meter_id, power order by ts)) > 7 * 86400, true) as is_first
    from jumps
),

spells as (
    select
        *,
        sum(is_first::integer) over (partition by meter_id, power order by ts) as spell
    from starts
)

select
    meter_id,
    'unit' as kind,
    min(ts) as ts,
    true as is_open,
    format(
        'From about {} its readings are {:,} times {}. If {}, add the readings from then on as a source of '
        || 'their own, with the same id and the right unit. If the change is real, accept this alert.',
        strftime(min(ts), '%Y-%m-%d'),
        (10 ^ abs(power))::hugeint,
        if(power > 0, 'as large', 'smaller'),
        case power
            when 3 then 'the unit changed, as from kWh to Wh'
            when -3 then 'the unit changed, as from kWh to MWh'
            else 'the unit or the meter''s multiplier changed'
        end
    ) as message
from spells
group by meter_id, power, spell
-- A closure or the heating season moves the peak too, so any factor but a unit's usual ones must move the base load.
having count(*) filter (where moves_base or power % 3 = 0) >= 4
