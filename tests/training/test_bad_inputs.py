"""A glitch in the readings, or a slip in a feature, does little harm to the forecast."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.projects import START, series, write_project, write_readings, write_sql
from tests.running import metercast, query

DAYS = 81
FAULTS = {
    "none": (slice(0), 1),
    "a spike": (slice(-124, -120), 1000),
    "a spike on the first day": (slice(3, 7), 1000),
    "a day in Wh": (slice(-144, -120), 1000),
    "Wh for a month": (slice(-720, None), 1000),
    "Wh for five days": (slice(-120, None), 1000),
    "MWh for a month": (slice(-720, None), 0.001),
    "a tenth for three days": (slice(-72, None), 0.1),
}
"""The hours that each fault changes, and its factor."""


@pytest.fixture(scope="module")
def forecasts(tmp_path_factory):
    clean = series(DAYS)
    meters = {}
    for name, (hours, factor) in FAULTS.items():
        kwh = np.array(list(clean.values()))
        kwh[hours] *= factor
        meters[name] = dict(zip(clean, kwh, strict=True))
    folder = write_project(tmp_path_factory.mktemp("faults"), meters)
    metercast(folder, "build", "--no-check")
    metercast(folder, "forecast")
    return pl.DataFrame(query(folder, "select meter_id, kwh, expected_kwh from latest_forecasts order by ts"))


@pytest.mark.parametrize("column", ["kwh", "expected_kwh"])
@pytest.mark.parametrize("fault", list(FAULTS)[1:])
def test_a_fault_raises_the_error_by_15_percent_at_most(forecasts, fault, column):
    actual = np.array(list(series(DAYS + 1).values())[-24:])
    hours, factor = FAULTS[fault]
    found = forecasts.filter(meter_id=fault)[column].to_numpy() / (factor if hours.stop is None else 1)
    clean = forecasts.filter(meter_id="none")[column].to_numpy()
    assert np.abs(found - actual).mean() < 1.15 * np.abs(clean - actual).mean()


VISITORS = """-- One row per meter and interval: the visitors booked for that day.
select meter_id, ts, if(local_date = '2024-05-10', 3380, hash(local_date) % 340) as visitors
from {{ ref('calendar') }}
"""


def test_a_mistyped_feature_is_capped_and_the_job_says_so(tmp_path):
    write_project(tmp_path, {"a": series(70)}, more='[train]\nmodels = ["pretrained"]\nbacktest_every = 24\n')
    write_sql(tmp_path, "features/visitors.sql", VISITORS)
    metercast(tmp_path, "build", "--no-check")
    rows = query(tmp_path, "select visitors::integer as visitors from visitors order by ts")
    hours = list(series(70).items())[:-2]
    readings = {ts: kwh + 0.1 * row["visitors"] for (ts, kwh), row in zip(hours, rows, strict=False)}
    assert max(readings) == START + timedelta(days=69, hours=21)
    write_readings(tmp_path, {"a": readings})
    metercast(tmp_path, "build", "--no-check")
    said = metercast(tmp_path, "train", "--workers", 1).stderr
    assert "The feature visitors is 3380" in said and "capped" in said
    [day] = query(tmp_path, "select max(kwh) as kwh, min(p90 - p10) as band from latest_forecasts")
    # Taken at its word, the feature would add 338 kWh to a load that has never passed 145.
    assert day["kwh"] < 1.15 * max(readings.values()) and day["band"] > 30
