"""`train` and `compare` say what became of each of the project's own features."""

import pytest

from tests.projects import series, write_project, write_sql
from tests.running import metercast, query
from tests.training.conftest import train
from tests.training.test_what_if import guests

FEATURES = """select
    meter_id,
    ts,
    100 * (dayofyear(ts) ** 3 % 11 < 5)::int as guests,
    hash(ts) % 100 as dice,
    null::double as unjoined,
    7 as constant
from calendar"""


def test_a_telling_a_useless_an_unjoined_and_a_constant_feature_each_get_their_verdict(tmp_path):
    """Each guest adds 0.5 kWh an hour."""
    meter = {ts: kwh + guests(ts) / 2 for ts, kwh in series(80).items()}
    write_project(tmp_path, {"a": meter}, more='\n[train]\nmodels = ["pretrained"]\n')
    metercast(tmp_path, "build", "--no-check")
    write_sql(tmp_path, "features/own.sql", FEATURES)
    compared = metercast(tmp_path, "compare", "--folds", 1, "--workers", 1).stderr
    metercast(tmp_path, "build", "--no-check")
    for said in (compared, train(tmp_path, "--backtest-every", 48).stderr):
        assert "guests for a: kept" in said and "dice for a: rejected" in said
        assert "unjoined for a: not used: it is always NULL" in said
        assert "constant for a: not used: it has had one value" in said
    verdicts = {row["feature"]: row for row in query(tmp_path, "from output.feature_verdicts")}
    assert [name for name, row in verdicts.items() if row["is_kept"]] == ["guests"]
    assert verdicts["guests"]["kwh_per_unit"] == pytest.approx(0.5, rel=0.3)
    assert verdicts["guests"]["gain"] > 0.5
    assert (verdicts["guests"]["null_share"], verdicts["unjoined"]["null_share"]) == (0, 1)
