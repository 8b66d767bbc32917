-- One row per sub-meter and each meter above it, of the same commodity, whose readings already include it.
{{ config(published=false) }}

with recursive declared as (
    select null::varchar as parent
    where false
    union all by name
    select * from {{ ref('meter_details') }}
),

above as (
    select meter_id, parent as parent_id from declared
    union
    select above.meter_id, declared.parent as parent_id
    from above
    inner join declared on above.parent_id = declared.meter_id
)

select above.meter_id, above.parent_id
from above
inner join {{ source('meters') }} as own on above.meter_id = own.meter_id
inner join {{ source('meters') }} as parents on above.parent_id = parents.meter_id and own.commodity = parents.commodity
