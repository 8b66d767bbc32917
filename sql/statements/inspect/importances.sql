-- One row per feature: its share of the estimators in service, by their weights, averaged over the meters.
with weighted as (
    select
        serving.meter_id,
        shares.feature,
        sum(shares.importance * members.weight) as importance
    from output.serving as serving
    inner join output.members as members using (meter_id, run_id)
    inner join output.importances as shares
        on
            members.run_id = shares.run_id
            and members.model = shares.model
            and coalesce(shares.meter_id, members.meter_id) = members.meter_id
    group by all
),

by_meter as (
    select
        feature,
        importance / nullif(sum(importance) over (partition by meter_id), 0) as share
    from weighted
)

select
    feature,
    sum(share) / (select sum(share) from by_meter) as share
from by_meter
where share is not null
group by feature
order by share desc, feature
