-- One row per chosen meter and leading feature: its share of the members in service, by their weights.
with weighted as (
    select
        serving.meter_id,
        shares.feature,
        sum(shares.importance * members.weight) as importance
    from (select * from output.serving where {chosen}) as serving
    inner join output.members as members on serving.meter_id = members.meter_id and serving.run_id = members.run_id
    inner join feature_importances as shares
        on
            members.run_id = shares.run_id
            and members.model = shares.model
            and coalesce(shares.meter_id, members.meter_id) = members.meter_id
    where members.weight > 0
    group by all
)

select
    meter_id,
    feature,
    100 * importance / nullif(sum(importance) over (partition by meter_id), 0) as share
from weighted
qualify row_number() over (partition by meter_id order by importance desc, feature) <= 12
order by meter_id, share
