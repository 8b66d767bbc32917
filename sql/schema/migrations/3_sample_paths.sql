-- Makes room for what is read off sample paths. Stored forecasts have none, so they keep the means and bands that
-- were published for them.
alter table output.issued add column expected_kwh float[];
alter table output.issued add column day_starts_at timestamptz;
alter table output.issued add column day_p10 double;
alter table output.issued add column day_p90 double;
alter table output.issued add column day_peak_kw double;
alter table output.issued add column day_peak_p10_kw double;
alter table output.issued add column day_peak_p90_kw double;
alter table output.backtested add column expected_kwh float[];

create table output.issued_groups (
    group_id varchar not null,
    origin timestamptz not null,
    members varchar[] not null,
    p10 float[] not null,
    p90 float[] not null,
    day_starts_at timestamptz,
    day_p10 double,
    day_p90 double,
    day_peak_kw double,
    day_peak_p10_kw double,
    day_peak_p90_kw double,
    band_scale float
);

create temp macro published_mean(kwh, p10, p90) as if(
    0.3 * abs(list_sum(p10) + list_sum(p90) - 2 * list_sum(kwh)) > 0.02 * abs(list_sum(kwh)),
    [0.3 * step[1] + 0.4 * step[2] + 0.3 * step[3] for step in list_zip(p10, kwh, p90)],
    kwh
);

update output.issued set expected_kwh = published_mean(kwh, p10, p90);
update output.backtested set expected_kwh = published_mean(kwh, p10, p90);

-- A mart may have been turned off, or be of format 1. This stands in for the mart, or for its missing columns.
create temp table no_rows (
    meter_id varchar, group_id varchar, origin timestamptz, step integer, starts_at timestamptz, counted_from timestamptz,
    p10 double, p90 double, peak_kw double, peak_p10_kw double, peak_p90_kw double, band_scale double
);

set variable marts = (
    select
        map_from_entries(list((wanted, 'from no_rows' || coalesce(' union all by name from main.' || view_name, ''))))
    from unnest(['day_ahead', 'group_day_ahead', 'group_forecast_history', 'group_meters']) as names (wanted)
    left join duckdb_views() on view_name = wanted and schema_name = 'main' and database_name = current_database()
);

update output.issued set
    day_starts_at = days.starts_at,
    day_p10 = days.p10,
    day_p90 = days.p90,
    day_peak_kw = days.peak_kw,
    day_peak_p10_kw = days.peak_p10_kw,
    day_peak_p90_kw = days.peak_p90_kw
from query(getvariable('marts')['day_ahead']) as days
where issued.meter_id = days.meter_id and issued.origin = days.origin and issued.status = 'current';

insert into output.issued_groups
with steps as (
    select group_id, origin, list(p10 order by step) as p10, list(p90 order by step) as p90, max(band_scale) as scale
    from query(getvariable('marts')['group_forecast_history'])
    group by all
),

summed as (
    select steps.group_id, steps.origin, list(members.meter_id order by members.meter_id) as members
    from steps
    inner join query(getvariable('marts')['group_meters']) as members
        on steps.group_id = members.group_id and steps.origin >= members.counted_from
    group by all
)

select
    summed.*,
    steps.p10,
    steps.p90,
    days.starts_at,
    days.p10,
    days.p90,
    days.peak_kw,
    days.peak_p10_kw,
    days.peak_p90_kw,
    steps.scale
from summed
inner join steps using (group_id, origin)
left join query(getvariable('marts')['group_day_ahead']) as days using (group_id, origin);

drop table no_rows;
