"""The totals of days and groups, and their bands, from forecasts that are put in by hand."""

from datetime import timedelta

import pytest

from tests.projects import START, write_project
from tests.results.issuing import flat, issue
from tests.running import metercast, query

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def site(folder, loads, horizon="24h"):
    meters = {name: {START + n * HOUR: kwh for n, kwh in enumerate(own)} for name, own in loads.items()}
    write_project(folder, meters, horizon=horizon, more='\n[groups]\nall = ["*"]\n')
    metercast(folder, "build", "--no-check")
    return folder


def column(folder, sql):
    return [next(iter(row.values())) for row in query(folder, sql)]


def test_totals_add_up_means_and_not_medians(tmp_path):
    site(tmp_path, {"even": [50, 51] * 48, "skewed": [10, 11] * 48})
    origin = START + 4 * DAY
    issue(
        tmp_path,
        flat(origin, 50, meter="even"),
        flat(origin, 10, meter="skewed")._replace(expected_kwh=[16.0] * 24),
    )
    assert column(tmp_path, "select kwh from day_ahead order by 1") == [24 * 16, 24 * 50]
    assert column(tmp_path, "select distinct kwh from group_forecasts") == [66]
    assert column(tmp_path, "select kwh from group_day_ahead") == [24 * 66]
    profile = metercast(tmp_path, "profile", "all", "--format", "csv").stdout.splitlines()
    assert [line.split(",")[3] for line in profile] == ["kwh", *["66.0"] * 24]


def test_the_first_later_forecast_stands_in_where_none_came_by_the_hour(tmp_path):
    site(tmp_path, {"office": [50, 51] * 48}, "48h")
    for hours, kwh in ((18, 41), (19, 42), (24 + 7, 43), (24 + 18, 44)):
        issue(tmp_path, flat(START + 4 * DAY + hours * HOUR, kwh, steps=48))
    for table in ("day_ahead", "group_day_ahead"):
        assert query(tmp_path, f"select local_date, kwh from {table} order by 1") == [
            {"local_date": "2024-03-06", "kwh": 41 * 24},
            {"local_date": "2024-03-07", "kwh": 43 * 24},
        ]


def test_a_job_gives_days_groups_and_quantiles_their_bands_from_one_set_of_paths(project):
    settings = project / "metercast.toml"
    settings.write_text(settings.read_text().replace("[project]", "[project]\nquantiles = [0.05, 0.95]"))
    metercast(project, "forecast")
    for table in ("day_ahead", "group_day_ahead"):
        inside = "p10 < kwh and kwh < p90 and peak_p10_kw < peak_kw and peak_kw < peak_p90_kw"
        assert column(project, f"select distinct {inside} from {table}") == [True]
    summed = "select quantile_cont(kwh, 0.9) from (select sum(paths.kwh[n]) as kwh from latest_paths as paths"
    summed += ", range(1, 201) as numbers (n) where meter_id in (select meter_id from meters) group by n)"
    assert column(project, "select p90 from group_day_ahead") == pytest.approx(column(project, summed))
    assert column(project, "select distinct p10 < kwh and kwh < p90 from group_forecasts") == [True]
    assert 0.5 < column(project, "select coverage from group_metrics")[0] <= 1
    outside = "count(*) filter (if(quantile < 0.5, own.kwh < p10, own.kwh > p90))"
    joined = "latest_quantiles as own join latest_forecasts using (meter_id, ts)"
    assert column(project, f"select {outside} from {joined}") == [3 * 24 * 2]
