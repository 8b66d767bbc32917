-- load_filled as of each meter's as_of, from its full build.
select
    filled.* replace (
        case when filled.known_at <= meters.as_of then filled.kwh end as kwh,
        filled.known_at <= meters.as_of and filled.is_filled as is_filled
    )
from {whole} as filled
inner join {facts}.meters as meters on filled.meter_id = meters.meter_id
where epoch_us(filled.ts) < epoch_us(meters.as_of) + meters.horizon_seconds * 1000000
