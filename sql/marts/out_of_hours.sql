-- One row per meter: what it used on closed days and outside opening hours, over its last 28 whole days.
{{ config(unique_key='meter_id') }}

with newest as (
    select meter_id, max(local_date) as local_date from {{ ref('whole_days') }}
    group by meter_id
),

totals as (
    select
        days.meter_id,
        days.commodity,
        count(*) as days,
        sum(days.out_of_hours_kwh) as kwh,
        sum(days.out_of_hours_kwh) / nullif(sum(days.import_kwh), 0) as share,
        {{ money('days.out_of_hours_cost', 'days.currency') }} as cost,
        {{ one_currency('days.currency') }} as currency
    from {{ ref('whole_days') }} as days
    inner join newest on days.meter_id = newest.meter_id and days.local_date > newest.local_date - 28
    group by days.meter_id, days.commodity
)

select
    *,
    rank() over (partition by commodity order by kwh desc) as kwh_rank,
    if(cost is null, null, rank() over (partition by currency order by cost desc nulls last)) as cost_rank
from totals
order by cost desc nulls last, kwh desc
