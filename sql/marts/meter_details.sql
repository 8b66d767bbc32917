-- One row per meter that the project describes. A seed named meter_details.csv replaces this empty model.
{{ config(materialized='view', published=false) }}

select null::varchar as meter_id
where false
