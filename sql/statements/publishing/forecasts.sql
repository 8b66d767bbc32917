-- One row per UTC hour of origins: a hash that changes when a forecast is issued, or its status changes.
select
    strftime(make_timestamp(epoch_us(origin) // 3600000000 * 3600000000), '%Y-%m-%dT%H') as part,
    sum(digest)::varchar as digest
from (
    select origin, sum(hash(run_id, meter_id, origin, issued_at, status)) as digest from output.issued
    group by origin
)
group by all
