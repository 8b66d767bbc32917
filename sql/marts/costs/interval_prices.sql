-- One row per meter and interval that has a tariff, to 60 days ahead: its rates, NULL where it lacks one, and its
-- share of the day's fixed charges. A generation meter's kWh are fed in, so its per_kwh is minus the export rate.
-- With no tariff in the project it has no rows.
{{ config(materialized='view', published=false, lookback='1d', lookahead='1d') }}
{% set has_tables = var('declared_tariffs') | selectattr('table_rates') | list %}
{% set rates = ('per_kwh', 'export_per_kwh', 'kg_co2_per_kwh') %}

{% if var('declared_tariffs') %}
with rates as (
    select
        days.is_generation,
        calendar.meter_id,
        calendar.ts,
        calendar.local_date,
        terms.tariff_id,
        terms.currency,
        {%- for rate in rates %}
        clock.{{ rate }} + if(
            clock.{{ rate }}_share = 0,
            0,
            clock.{{ rate }}_share * coalesce(terms.{{ rate }}{% if has_tables %}, own.{{ rate }}, shared.{{ rate }}{% endif %})
        ) as {{ rate }},
        {%- endfor %}
        (terms.standing_per_day + coalesce(terms.capacity_kw * terms.capacity_per_kw_day, 0)) / days.intervals as fixed_cost,
        clock.demand_bands
    from {{ ref('calendar') }} as calendar
    inner join {{ ref('tariff_days') }} as days on calendar.meter_id = days.meter_id and calendar.local_date = days.local_date
    inner join {{ ref('tariff_terms') }} as terms on days.tariff_id = terms.tariff_id
    inner join {{ ref('tariff_clock') }} as clock
        on
            days.tariff_id = clock.tariff_id
            and month(calendar.local_date) = clock.month
            and calendar.weekday = clock.weekday
            and calendar.is_holiday = clock.is_holiday
            and calendar.minute_of_day = clock.minute_of_day
    {%- if has_tables %}
    left join {{ ref('tariff_table_rates') }} as own
        on days.tariff_id = own.tariff_id and calendar.ts = own.ts and calendar.meter_id = own.meter_id
    left join (select * from {{ ref('tariff_table_rates') }} where meter_id is null) as shared
        on days.tariff_id = shared.tariff_id and calendar.ts = shared.ts
    {%- endif %}
)

select * exclude (is_generation) replace (if(is_generation, -export_per_kwh, per_kwh) as per_kwh) from rates
{% else %}
select
    null::varchar as meter_id,
    null::timestamptz as ts,
    null::date as local_date,
    null::integer as tariff_id,
    null::varchar as currency,
    {%- for rate in rates %}
    null::double as {{ rate }},
    {%- endfor %}
    null::double as fixed_cost,
    null::integer[] as demand_bands
where false
{% endif %}
