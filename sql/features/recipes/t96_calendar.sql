-- One row per meter and interval: whether it falls on a workday, and a sine of its hour that peaks at noon.
{{ config(recipe='t96', materialized='view', lookback='0h', standard_columns='*') }}

select
    calendar.meter_id,
    calendar.ts,
    calendar.is_workday,
    sin(pi() * calendar.minute_of_day / 1440) as hour_sine
from {{ ref('grid') }} as grid
inner join {{ ref('calendar') }} as calendar on grid.meter_id = calendar.meter_id and grid.ts = calendar.ts
