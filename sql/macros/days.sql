{#
Of `origins` (meter_id, origin, timezone), each local day's last by day_ahead_hour, or else its first after that.
The span is the next calendar day where the horizon reaches that far, and otherwise the 24 hours from the origin.
#}
{% macro day_spans(origins) -%}
    select
        meter_id,
        origin,
        {%- if var('horizon_seconds') >= (48 - var('day_ahead_hour')) * 3600 %}
        local_origin::date + 1 as local_date,
        local_date::timestamp at time zone timezone as starts_at,
        (local_date + 1)::timestamp at time zone timezone as ends_at
        {%- else %}
        local_origin::date as local_date,
        origin as starts_at,
        {{ plus_seconds('origin', [86400, var('horizon_seconds')] | min) }} as ends_at
        {%- endif %}
    from (select *, origin at time zone timezone as local_origin from ({{ origins }}))
    where ends_at <= {{ plus_seconds('origin', var('horizon_seconds')) }}
    qualify row_number() over (
        partition by meter_id, local_origin::date
        order by if(local_origin::time <= make_time({{ var('day_ahead_hour') }}, 0, 0), -1, 1) * epoch(origin)
    ) = 1
{%- endmacro %}

{#
One row per span that `steps` fill: its total and peak, the half-widths that the steps' bands give them, and their
errors in those units. `kept` names columns of `steps` that are the same throughout a forecast.
#}
{% macro day_totals(spans, steps, total='expected_kwh', kept=()) -%}
    select
        *,
        (actual_kwh - kwh) / nullif(width_kwh, 0) as total_miss,
        (actual_peak_kw - peak_kw) / nullif(width_kw, 0) as peak_miss
    from (
        select
            spans.*,
            {%- for column in kept %}
            steps.{{ column }},
            {%- endfor %}
            sum(steps.{{ total }}) as kwh,
            max(steps.kwh) * {{ var('steps_per_hour') }} as peak_kw,
            arg_min(steps.ts, (-steps.kwh, steps.ts)) as peak_at,
            if(count(steps.actual_kwh) = count(*), sum(steps.actual_kwh), null) as actual_kwh,
            if(count(steps.actual_kwh) = count(*), max(steps.actual_kwh) * {{ var('steps_per_hour') }}, null) as actual_peak_kw,
            sum(steps.p90 - steps.p10) / 2 as width_kwh,
            (max(steps.p90) - max(steps.p10)) / 2 * {{ var('steps_per_hour') }} as width_kw,
            min(steps.p10) >= 0 as is_never_negative,
            count(*) as steps
        from {{ spans }} as spans
        inner join {{ steps }} as steps on spans.meter_id = steps.meter_id and spans.origin = steps.origin
        where steps.ts >= spans.starts_at and steps.ts < spans.ends_at
        group by all
    )
    where steps * {{ var('resolution_seconds') }} = epoch(ends_at) - epoch(starts_at)
{%- endmacro %}

{#
As aggregates over day_totals: the factors on its half-widths that held 80% of days. A few dozen days' quantiles
lie too near the middle, so each is taken two points further out.
#}
{% macro day_factors(over='') -%}
    count(total_miss) {{ over }} as days,
    quantile_cont(abs(total_miss), 0.82) {{ over }} as total,
    quantile_cont(-peak_miss, 0.92) {{ over }} as peak_below,
    quantile_cont(peak_miss, 0.92) {{ over }} as peak_above
{%- endmacro %}

{#
The rows of day_ahead, from day_totals. Each factor starts at what is usual for buildings, moves towards the
backtest of the last `train` before the forecast, and then towards the last 60 days' live errors.
#}
{% macro with_day_bands(totals, key) -%}
    with recent as (
        select meter_id, ends_at, {{ day_factors('over earlier') }}
        from {{ totals }}
        where total_miss is not null
        window earlier as (partition by meter_id order by epoch(ends_at) range {{ 60 * 86400 }} preceding)
    ),

    factored as (
        select
            totals.*,
            -- The shares of the weight that the live days, the backtest's days and the usual factors have.
            coalesce(recent.days / (recent.days + 10), 0) as live,
            (1 - live) * coalesce(tested.days / (tested.days + 10), 0) as backtest,
            1 - live - backtest as usual,
            greatest(recent.total, 0.01) ** live * greatest(tested.total, 0.01) ** backtest * 0.8 ** usual as total_factor
            {%- for side, factor in (('below', 0.6), ('above', 1.5)) %},
            greatest(
                coalesce(recent.peak_{{ side }} * live, 0) + coalesce(tested.peak_{{ side }} * backtest, 0) + {{ factor }} * usual,
                0
            ) as peak_{{ side }}_factor
            {%- endfor %}
        from {{ totals }} as totals
        asof left join recent on totals.meter_id = recent.meter_id and totals.readings_until >= recent.ends_at
        asof left join {{ source('output', 'calibrations') }} as tested
            on totals.meter_id = tested.meter_id and totals.issued_at >= tested.calibrated_at
    )

    select
        meter_id as {{ key }},
        origin,
        local_date,
        starts_at,
        ends_at,
        kwh,
        peak_kw,
        peak_at,
        actual_kwh,
        actual_peak_kw,
        {{ 'run_id' if key == 'meter_id' else 'meters' }},
        greatest(kwh - total_factor * width_kwh, if(is_never_negative, 0, null)) as p10,
        kwh + total_factor * width_kwh as p90,
        greatest(peak_kw - peak_below_factor * width_kw, if(is_never_negative, 0, null)) as peak_p10_kw,
        peak_kw + peak_above_factor * width_kw as peak_p90_kw,
        {{ reading_age_hours() }} as reading_age_hours
    from factored
{%- endmacro %}
