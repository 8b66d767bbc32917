"""A project that the first release built gets today's shipped SQL, and keeps its own as it was built."""

import tarfile
from pathlib import Path

import pytest

from tests.formats.stored import LAST_DAY, readings
from tests.projects import START, write_readings, write_sql
from tests.running import metercast, query


def shut_for(days):
    meters = readings(LAST_DAY + days)
    return meters | {
        "a": {ts: kwh if (ts - START).days < LAST_DAY else 0.0 for ts, kwh in meters["a"].items()}
    }


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "format_1.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    return tmp_path / "project"


def test_a_job_makes_the_fixed_sql_live_and_leaves_work_in_progress_alone(stored):
    write_readings(stored, shut_for(9))
    write_sql(stored, "features/lunch.sql", "select half written")
    write_sql(stored, "marts/draft.sql", "select 1 as n")
    assert "Building it" in metercast(stored, "forecast").stderr
    assert query(stored, "select count(*) as n from readings where quality = 'zero'") == [{"n": 3 * 24}]
    assert query(stored, "from lunch where is_lunch limit 1")
    metercast(stored, "query", "from draft", status=1)
    assert "Building it" not in metercast(stored, "forecast").stderr


def test_the_old_sql_stays_live_if_the_new_does_not_build(stored):
    write_sql(stored, "macros/broken.sql", "{% macro unclosed() %}")
    assert "The older SQL stays live" in metercast(stored, "run", "--workers", 1).stderr
    assert query(stored, "from lunch where is_lunch limit 1")


def test_run_replaces_a_saved_version_that_takes_a_shut_building_for_a_fault(stored):
    write_readings(stored, shut_for(14))
    metercast(stored, "run", "--workers", 1)
    [day] = query(stored, "select sum(abs(kwh)) as kwh from latest_forecasts where meter_id = 'a'")
    assert day["kwh"] < 170  # It used about 1,700 kWh a day.


def test_older_sql_that_is_still_live_is_published_as_it_was(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats" / "format_2.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    metercast(tmp_path / "project", "publish")
    names = {path.name for path in (tmp_path / "project" / "published").iterdir()}
    assert {"forecasts", "readings", "day_ahead.parquet"} <= names
    assert not {"forecasts.parquet", "error_breakdown.parquet"} & names
