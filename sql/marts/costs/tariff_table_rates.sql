-- One row per tariff, meter (NULL for every meter) and interval that the project's own tables give a rate for.
-- Of several issues the newest counts, and shorter rows are averaged if they cover the interval.
{% set tariffs = var('declared_tariffs') | selectattr('table_rates') | list %}
{{ config(published=false, enabled=tariffs | length > 0) }}
{% set step = var('resolution_seconds') * 1000000 %}

with given as (
    {%- for tariff in tariffs %}
    {{ 'union all' if not loop.first }}
    {%- for rate in tariff.table_rates %}
    {{ 'union all' if not loop.first }}
    select
        {{ tariff.tariff_id }} as tariff_id,
        {{ rate.rate | text }} as rate,
        {{ 'meter_id' if rate.is_by_meter else 'null::varchar' }} as meter_id,
        epoch_us(ts) as opens,
        arg_max(epoch_us(until), known_at) as closes,
        arg_max({{ rate.column | name }}::double, known_at) * {{ rate.times }} + {{ rate.plus }} as value
    from {{ source('raw', rate.table) }}
    group by all
    {%- endfor %}
    {%- endfor %}
),

span as (
    select epoch_us(min(first_ts)) as first, epoch_us(max(as_of)::date + 62) as stop from {{ source('meters') }}
),

pieces as (
    select
        given.*,
        unnest(range(first + greatest(opens - first, 0) // {{ step }} * {{ step }}, least(closes, stop), {{ step }})) as start
    from given cross join span
    where value is not null and closes > first
),

averaged as (
    select tariff_id, rate, meter_id, start, weighted_avg(value, overlap) as value
    from (select *, least(closes, start + {{ step }}) - greatest(opens, start) as overlap from pieces)
    group by all
    having sum(overlap) >= {{ step }}
)

select
    tariff_id,
    meter_id,
    make_timestamptz(start) as ts
    {%- for rate in ('per_kwh', 'export_per_kwh', 'kg_co2_per_kwh') %},
    max(value) filter (where rate = '{{ rate }}') as {{ rate }}
    {%- endfor %}
from averaged
group by all
