-- Meters whose newest month has no cost. Sub-meters and generation need none.
{{ config(severity='warn', enabled=var('declared_tariffs') | length > 0) }}

select months.meter_id, arg_max_null(months.message, months.month) as no_cost_because
from {{ ref('monthly_charges') }} as months
inner join {{ ref('meters') }} as meters on months.meter_id = meters.meter_id
where not meters.is_sub_meter and meters.commodity != 'generation'
group by months.meter_id
having no_cost_because is not null
