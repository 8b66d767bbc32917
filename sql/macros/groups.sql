{#
As aggregates over the meters' `steps`: a group's total, with its band before calibration. Errors partly cancel,
so that band is the share of the summed bands that a correlation of 0.4 between any two meters would leave.
#}
{% macro group_sums() -%}
    count(steps.kwh) as meters,
    sum(steps.expected_kwh) as kwh,
    sqrt(0.4 + 0.6 * sum((steps.p90 - steps.p10) ** 2) / greatest(sum(steps.p90 - steps.p10) ** 2, 1e-18)) as share,
    sum(steps.expected_kwh) - share * sum(steps.expected_kwh - steps.p10) as p10,
    sum(steps.expected_kwh) + share * sum(steps.p90 - steps.expected_kwh) as p90,
    min(steps.p10) >= 0 as is_never_negative
{%- endmacro %}

{#
One row per group and UTC day, whose end is ts: the factor on the band of `sums` that would have held 80% of the
last three weeks' actuals, and how far those days earn trust. `recent_scale` does the same for a meter.
#}
{% macro group_scales(sums) -%}
    select
        group_id,
        ts,
        least(greatest(list_aggregate(flatten(list(deciles) over recent), 'quantile_cont', 0.8), 0.25), 4) as factor,
        count(*) over recent / (count(*) over recent + 3) as trust
    from (
        select
            group_id,
            {{ plus_seconds(utc_day('sums.ts'), 86400) }} as ts,
            {{ deciles(band_miss('actual_kwh', 'kwh', 'p10', 'p90')) }} as deciles
        from {{ sums }} as sums
        where actual_kwh is not null
        group by 1, 2
    )
    window recent as (partition by group_id order by epoch(ts) range {{ 20 * 86400 }} preceding)
{%- endmacro %}

{#
The rows of `sums`, with the band scaled by the days that were known at their readings_until. With few such days
a live forecast leans on the backtest of the last `train` before it.
#}
{% macro with_group_band(sums, scales, is_live=true) -%}
    select
        * exclude (share, is_never_negative) replace (
            if(is_never_negative and band_scale * (kwh - p10) > kwh, 0, kwh - band_scale * (kwh - p10)) as p10,
            kwh + band_scale * (p90 - kwh) as p90
        )
    from (
        select
            sums.*,
            coalesce(scales.factor ** scales.trust, 1)
            {%- if is_live %} * coalesce(tested.band_scale, 1) ** (1 - coalesce(scales.trust, 0)){% endif %} as band_scale
        from {{ sums }} as sums
        asof left join {{ scales }} as scales on sums.group_id = scales.group_id and sums.readings_until >= scales.ts
        {%- if is_live %}
        asof left join {{ source('output', 'calibrations') }} as tested
            on sums.group_id = tested.meter_id and sums.issued_at >= tested.calibrated_at
        {%- endif %}
    )
{%- endmacro %}
