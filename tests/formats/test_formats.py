"""What users stored with a release opens whole, and goes on forecasting."""

import json
import tarfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from runners.models.pretrained import Pretrained
from tests.formats.stored import LAST_DAY, RECORDED, deliver, readings
from tests.projects import START
from tests.running import metercast, query

ARCHIVES = sorted(Path(__file__).parent.glob("format_*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as tar:
        tar.extractall(tmp_path, filter="data")
    return tmp_path / "project"


def assert_whole(folder):
    for name, rows in json.loads((folder / "recorded.json").read_text()).items():
        found = {json.dumps(row) for row in query(folder, RECORDED[name])}
        assert rows and {json.dumps(row) for row in rows} <= found, name


def assert_forecasts_from(folder, day):
    coming = readings(day + 1)
    for meter_id, own in coming.items():
        rows = query(
            folder, f"select ts, kwh from latest_forecasts where meter_id = '{meter_id}' order by ts"
        )
        assert rows[0]["ts"] == f"{START + timedelta(days=day):%Y-%m-%dT%H:%M:%SZ}"
        actual = np.array(list(own.values())[-24:])
        assert np.abs([row["kwh"] for row in rows] - actual).mean() < 0.15 * actual.mean()
    assert len(query(folder, "from group_forecasts")) == 24


def test_a_stored_project_can_be_queried_as_it_is(stored):
    assert_whole(stored)


def test_run_goes_on_forecasting_with_the_users_own_model_and_loses_nothing(stored):
    deliver(stored, LAST_DAY + 1)
    metercast(stored, "run", "--workers", 1)
    assert_whole(stored)
    assert_forecasts_from(stored, LAST_DAY + 1)
    members = query(
        stored, "select model from output.members semi join output.serving using (run_id, meter_id)"
    )
    assert {"own:WeekProfile", "pretrained"} <= {row["model"] for row in members}


@pytest.mark.parametrize("command", [["forecast"], ["run", "--workers", 1]], ids=lambda words: words[0])
def test_a_stored_network_is_never_run_by_other_code_and_the_next_job_replaces_it(
    command, tmp_path, monkeypatch
):
    with tarfile.open(ARCHIVES[1]) as tar:
        tar.extractall(tmp_path, filter="data")
    folder = tmp_path / "project"
    [old] = folder.glob(".metercast/models/*")
    old_files = {path.read_bytes() for path in old.glob("fine_tuned/pooled/*.safetensors")}
    load = Pretrained.load

    def watched_load(self, files):
        assert old_files.isdisjoint(files.values())
        load(self, files)

    monkeypatch.setattr(Pretrained, "file_format", max(Pretrained.file_format, 1))
    monkeypatch.setattr(Pretrained, "load", watched_load)
    deliver(folder, LAST_DAY + 1)
    assert "has changed since it was trained" in metercast(folder, *command).stderr
    assert old_files and not query(folder, f"from models where is_serving and run_id = '{old.name}'")
    assert_forecasts_from(folder, LAST_DAY + 1)
    assert "has changed since it was trained" not in metercast(folder, *command).stderr


def test_build_and_train_keep_the_history_and_the_users_own_feature_and_model(stored):
    deliver(stored, LAST_DAY + 1)
    metercast(stored, "build")
    metercast(stored, "forecast")
    assert_whole(stored)
    assert_forecasts_from(stored, LAST_DAY + 1)
    metercast(stored, "train", "--workers", 1)
    assert_forecasts_from(stored, LAST_DAY + 1)
    assert query(stored, "from metrics where model = 'own:WeekProfile'")
    assert query(stored, "select count(*) as n from raw.readings") == [{"n": 2 * 24 * (LAST_DAY + 1)}]
    assert query(stored, "from lunch where is_lunch limit 1")
