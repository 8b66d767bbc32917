import pytest

from tests.projects import QUICK_TRAIN, copy_project, series, write_project
from tests.running import metercast

DAYS = 70
DATES = "\n[train]\nvalidate_from = 2024-04-05\ntest_from = 2024-04-25\n"
GROUP = '\n[groups]\nboth = ["a", "b"]\n'


def readings(days=DAYS):
    meters = {"a": series(days), "b": series(days, level=20, seed=1)}
    for ts in list(meters["a"])[1500:1530]:
        del meters["a"][ts]
    return meters


def train(folder, *args, status=0):
    return metercast(folder, "train", "--workers", 1, *args, status=status)


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_project(folder, readings(), weather=True, more=GROUP + DATES + QUICK_TRAIN)
    metercast(folder, "build")
    train(folder)
    return folder


@pytest.fixture
def trained(trained_once, tmp_path):
    return copy_project(trained_once, tmp_path)
