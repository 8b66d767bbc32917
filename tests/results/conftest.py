import pytest

from tests.projects import copy_project, series, write_project
from tests.results.estate import DAYS, FORMULA, SCRIPT
from tests.running import metercast


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Three meters, two with hostile ids, trained and published. Tests that change it use `project`."""
    meters = {
        meter: series(DAYS, level=level, seed=level)
        for meter, level in (("office", 50), (SCRIPT, 30), (FORMULA, 20))
    }
    folder = write_project(
        tmp_path_factory.mktemp("results") / "it's [a] site",
        meters,
        source="peak_limit_kw = { office = 100 }",
        weather=True,
        more='\n[groups]\n"<b>all</b>" = ["*"]\n',
    )
    metercast(folder, "build", "--no-check")
    metercast(folder, "train", "--workers", 1, "--models", "linear", "--backtest-every", 5)
    return folder


@pytest.fixture
def project(trained, tmp_path):
    return copy_project(trained, tmp_path)
