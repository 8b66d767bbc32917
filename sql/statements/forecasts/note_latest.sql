-- Makes $2 the origins of the latest forecasts of the meters $1. With $3, none is moved back.
merge into output.latest as latest
using (
    select meter_id, max(origin) as origin, max(meters.as_of) as built_until
    from (select unnest($1::varchar[]) as meter_id, unnest($2::timestamptz[]) as origin)
    left join {facts}.meters as meters using (meter_id)
    group by meter_id
) as given on latest.meter_id = given.meter_id
when matched and (given.origin >= latest.origin or not $3) then
    update set origin = given.origin, built_until = given.built_until
when not matched then insert values (given.meter_id, given.origin, given.built_until)
