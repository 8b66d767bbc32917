from pathlib import Path

import pytest

from tests.sources.site import METER, hourly
from warehouse.config.project import parse_project, read_project
from warehouse.config.sources import KINDS
from warehouse.errors import MetercastError

ROOT = Path(__file__).parents[2]
PROJECT = '[project]\ntimezone = "UTC"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[project]\ntimezon = "UTC"', "[project] has no key 'timezon'. Did you mean timezone?"),
        (
            PROJECT + METER + METER + "stmp = 'end'",
            "[[meters]] number 2 has no key 'stmp'. Did you mean stamp?",
        ),
        (PROJECT + "[trian]", "has no key 'trian'. Did you mean train?"),
        (PROJECT + "test_from = 2019-01-01", "[project] has no key 'test_from'. It belongs under [train]."),
        (
            PROJECT + "[train]\ntest_form = 2019-01-01",
            "[train] has no key 'test_form'. Did you mean test_from?",
        ),
        (
            PROJECT + METER + "stamp = 'mid'",
            "[[meters]] number 1 stamp is 'mid', but should be 'start' or 'end'.",
        ),
        (PROJECT + METER + "delay = 1", "[[meters]] number 1 delay: 1 is not a duration."),
        (PROJECT + METER.replace("kWh", "kg"), "[[meters]] number 1 unit: 'kg' is not a unit of load."),
        (PROJECT + "[meters]\npath = 'a'", "write [[meters]], with two brackets."),
        (PROJECT + "[[meters]]\nid = 'a'", "[[meters]] number 1 needs path."),
        (PROJECT + "resolution = '5m'", '[project] resolution must be "15m", "30m" or "1h".'),
        (PROJECT.replace("UTC", "Europe/Madird"), "Did you mean Europe/Madrid?"),
        (PROJECT + "[[weather]]\npath = 'a'\ncolumns = {'T 2' = 'x'}", "'T 2' cannot name a SQL column."),
        ("[project]\ntimezone = UTC", "line 2, column 12): timezone = UTC. Text needs quotes"),
        ("", "needs a [project] table."),
    ],
)
def test_a_wrong_project_file_is_told_what_where_and_how(text, message):
    with pytest.raises(MetercastError) as raised:
        parse_project(text)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["valladolid", "cambridge", "turin"])
def test_the_examples_are_valid(name):
    assert read_project(ROOT / "examples" / name).file.train.test_from.month == 1


def test_the_manual_names_every_key():
    manual = (ROOT / "docs/project-file.md").read_text("utf-8")
    assert [key for spec in KINDS.values() for key in spec.model_fields if f"`{key}`" not in manual] == []


def test_groups_take_ids_and_globs_and_refuse_what_is_no_meter(site):
    meters = METER.replace("m.csv", "*.csv").replace('id = "m"\n', "")
    for name in ("hall_1", "hall_2", "gym"):
        site.write(f"{name}.csv", hourly([1, 2]))
    site.configure(meters + '[groups]\nhalls = ["hall_*"]\nsport = "gym"')
    site.load()
    assert site.rows("select group_id, meter_id from raw.groups order by all") == [
        ("halls", "hall_1"),
        ("halls", "hall_2"),
        ("sport", "gym"),
    ]
    for groups, message in [('all = ["gyn"]', "Did you mean gym"), ('gym = ["hall_1"]', "has a meter's id")]:
        site.configure(f"{meters}[groups]\n{groups}")
        with pytest.raises(MetercastError, match=message):
            site.load()
