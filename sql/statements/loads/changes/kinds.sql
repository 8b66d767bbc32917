-- Each kind that changed, and whether the meters and public holidays already cover all of its changes.
select
    kind,
    bool_and(
        series in (select meters.meter_id from raw.meters)
        and year(opens) > (select coalesce(year(min(holidays.day)), 0) from raw.holidays)
    )
from changes
group by kind;
