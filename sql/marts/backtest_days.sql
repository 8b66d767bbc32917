-- One row per meter and test origin whose first 24 hours were all measured: their forecast total, and the real one.
{{ config(published=false) }}

select meter_id, origin, sum(expected_kwh) as kwh, sum(actual_kwh) as actual_kwh
from {{ ref('backtests') }}
where model = 'ensemble' and step <= {{ var('steps_per_day') }}
group by meter_id, origin
having count(actual_kwh) = count(*)
