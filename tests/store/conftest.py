import pytest

from tests.projects import START, copy_project, series, write_project
from tests.running import metercast


@pytest.fixture(scope="session")
def built_fleet(tmp_path_factory):
    """Five meters over the spring clock change and Easter, with weather and no gap."""
    meters = {name: series(45, level=10 * (seed + 1), seed=seed) for seed, name in enumerate("abcde")}
    for readings in meters.values():
        readings[START] = 1.0
    folder = write_project(tmp_path_factory.mktemp("fleet"), meters, weather=True)
    metercast(folder, "build")
    return folder


@pytest.fixture
def fleet(built_fleet, tmp_path):
    return copy_project(built_fleet, tmp_path)


@pytest.fixture(scope="session")
def built_pair(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("pair"), {"a": series(16), "b": series(16, seed=1)})
    metercast(folder, "build")
    return folder


@pytest.fixture
def pair(built_pair, tmp_path):
    return copy_project(built_pair, tmp_path)
