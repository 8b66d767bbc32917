-- One row per meter and interval: its local hour, weekday and month, and whether the building is closed.
{{ config(recipe='valladolid', materialized='view', lookback='0h', standard_columns='*') }}

select
    calendar.meter_id,
    calendar.ts,
    calendar.local_hour,
    calendar.weekday,
    month(calendar.local_date) as month_of_year,
    calendar.is_closed
from {{ ref('grid') }} as grid
inner join {{ ref('calendar') }} as calendar on grid.meter_id = calendar.meter_id and grid.ts = calendar.ts
