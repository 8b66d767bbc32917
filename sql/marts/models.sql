-- One row per meter and version of its model.
{{ config(unique_key=['meter_id', 'run_id']) }}

with weights as (
    select
        run_id,
        meter_id,
        string_agg(format('{} {:.2f}', model, weight), ', ' order by weight desc, model) as members
    from {{ source('output', 'members') }}
    where weight > 0
    group by all
)

select
    trained.*,
    weights.members,
    serving.run_id is not null as is_serving,
    coalesce(serving.is_pinned, false) as is_pinned
from {{ source('output', 'trained') }} as trained
left join weights on trained.run_id = weights.run_id and trained.meter_id = weights.meter_id
left join {{ source('output', 'serving') }} as serving on trained.run_id = serving.run_id and trained.meter_id = serving.meter_id
