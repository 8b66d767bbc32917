-- One row: the names that SQL models turn into columns, and the times at which readings arrive once a day.
select
    (
        select list(distinct variable order by variable) from raw.weather
        where issued_at is null
    ) as weather_variables,
    (
        select list(distinct variable order by variable) from raw.weather
        where issued_at is not null
    ) as forecast_variables,
    (
        select list(distinct station order by station) from raw.weather
        where issued_at is not null
    ) as forecast_stations,
    (select list(distinct station order by station) from raw.weather) as weather_stations,
    (select list(distinct name order by name) from raw.plans) as plan_names,
    (select list(distinct name order by name) from raw.periods) as period_names,
    (
        select list(distinct arrives_at::varchar order by arrives_at::varchar) from raw.meters
        where arrives_at is not null
    ) as arrival_times
