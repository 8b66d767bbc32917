from datetime import date, timedelta
from pathlib import Path

import polars as pl

from warehouse.sample.project import write_sample
from warehouse.sample.simulator import simulate

ROOT = Path(__file__).parents[2]


def test_the_same_seed_gives_the_same_campus_and_another_a_different_one():
    first, again, other = (simulate(days=10, seed=seed).readings for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_any_fleet_span_and_resolution_can_be_simulated():
    campus = simulate(
        meters=5, start=date(2023, 10, 28), days=2, resolution=timedelta(minutes=15), gaps=False
    )
    sizes = campus.readings.group_by("meter_id", maintain_order=True).len()
    assert sizes.rows() == [
        (meter, 49 * 4) for meter in ("office", "school", "solar", "office_2", "school_2")
    ]


def test_the_root_project_is_the_sample(tmp_path):
    write_sample(tmp_path, days=3)
    assert (tmp_path / "metercast.toml").read_text() == (ROOT / "metercast.toml").read_text()


def test_a_fresh_clone_writes_the_sample_and_loads_every_simulated_reading(site, caplog):
    caplog.set_level("INFO")
    site.write("metercast.toml", (ROOT / "metercast.toml").read_text())
    site.load()
    assert "(simulated)" in caplog.text
    simulated = simulate().readings
    assert (
        site.rows("select meter_id, ts, kwh from raw.readings where meter_id != 'roof' order by all")
        == simulated.rows()
    )
    assert simulated.filter(pl.col("kwh") < 0)["meter_id"].unique().to_list() == ["solar"]
    assert site.rows("select count(distinct station) from raw.weather where issued_at is not null") == [(3,)]
