-- One row per meter and local day on which it has a tariff: the last that applies. ts is the date at 00:00 UTC.
{{ config(published=false, lookback='0h', enabled=var('declared_tariffs') | length > 0) }}

with days as (
    select days.meter_id, days.ts, days.local_date, days.timezone, meters.is_generation, max(terms.tariff_id) as tariff_id
    from {{ ref('calendar_days') }} as days
    inner join {{ ref('tariff_meters') }} as meters on days.meter_id = meters.meter_id
    inner join {{ ref('tariff_terms') }} as terms on meters.tariff_id = terms.tariff_id
    where days.local_date between terms.first and terms.last
    group by all
),

lengths as (
    select
        *,
        epoch((local_date + 1)::timestamp at time zone timezone) - epoch(local_date::timestamp at time zone timezone) as seconds
    from (select distinct local_date, timezone from days)
)

select days.* exclude (timezone), lengths.seconds / {{ var('resolution_seconds') }} as intervals
from days
inner join lengths using (local_date, timezone)
