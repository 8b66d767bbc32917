-- One row per tariff and start of an interval, by month, weekday, public holiday or not, and local time: the rates of
-- its bands. RATE_share is the part of the interval that no band gives that rate, where the tariff's own applies.
{{ config(published=false, enabled=var('declared_tariffs') | length > 0) }}
{% set rates = ('per_kwh', 'export_per_kwh', 'kg_co2_per_kwh') %}
{% set quarters = var('resolution_seconds') // 900 %}

with quarters as (
    select terms.tariff_id, months.month, weekdays.weekday, holidays.is_holiday, minutes.minute
    from {{ ref('tariff_terms') }} as terms
    cross join range(1, 13) as months (month)
    cross join range(1, 8) as weekdays (weekday)
    cross join (values (false), (true)) as holidays (is_holiday)
    cross join range(0, 1440, 15) as minutes (minute)
),

-- For each rate, the last band that gives it wins.
banded as (
    select
        quarters.*,
        {%- for rate in rates %}
        arg_max(bands.{{ rate }}, bands.band) as {{ rate }},
        {%- endfor %}
        list(bands.band) filter (where bands.demand_per_kw > 0) as demand_bands
    from quarters
    left join {{ ref('tariff_bands') }} as bands
        on
            quarters.tariff_id = bands.tariff_id
            and list_contains(bands.months, quarters.month)
            and (list_contains(bands.days, quarters.weekday) or (quarters.is_holiday and list_contains(bands.days, 8)))
            and not (quarters.is_holiday and bands.except_holidays)
            and if(
                bands.opens < bands.closes,
                quarters.minute >= bands.opens and quarters.minute < bands.closes,
                quarters.minute >= bands.opens or quarters.minute < bands.closes
            )
    group by all
)

select
    tariff_id,
    month,
    weekday,
    is_holiday,
    (minute - before + 1440) % 1440 as minute_of_day,
    {%- for rate in rates %}
    coalesce(sum({{ rate }}), 0) / {{ quarters }} as {{ rate }},
    1 - count({{ rate }}) / {{ quarters }} as {{ rate }}_share,
    {%- endfor %}
    list_sort(list_distinct(flatten(list(demand_bands)))) as demand_bands
from banded
cross join range(0, {{ 15 * quarters }}, 15) as offsets (before)
group by all
