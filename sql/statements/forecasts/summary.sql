-- One row per meter: its latest forecast, or for the meters $1 their forecasts from the origins $2.
with wanted as (select unnest($1::varchar[]) as meter_id, unnest($2::timestamptz[]) as origin)

select
    meter_id,
    origin,
    count(*) as steps,
    sum(coalesce(expected_kwh, kwh)) as total_kwh,
    max(kwh) as peak_kwh,
    arg_max(ts, kwh) as peak_ts,
    any_value(method) as method,
    any_value(is_stale) as is_stale,
    any_value(reading_age_hours) as reading_age_hours
from (
    select * from latest_forecasts
    where len($1::varchar[]) = 0
    union all by name
    -- A project whose older SQL is still live lacks these.
    select null::double as expected_kwh, null::double as reading_age_hours
    where false
    union all by name
    select forecasts.* from forecasts
    semi join output.serving using (meter_id, run_id)
    semi join wanted using (meter_id, origin)
    where origin >= list_min($2::timestamptz[])
    qualify issued_at = max(issued_at) over (partition by meter_id)
)
group by all
order by meter_id
