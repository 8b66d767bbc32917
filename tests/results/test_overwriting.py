"""No command replaces a file that metercast did not write."""

import pytest

from tests.projects import series, write_project, write_sql
from tests.running import metercast

OURS = "meter_id,name,building\noffice,Head office,North\n"
METERS_IN_0_2 = (
    "meter_id,timezone,holidays,station,peak_limit_kw,resolution_minutes,first_ts,first_ts_local,"
    "last_reading_ts,last_reading_ts_local,is_stale,run_id,is_simulated,commodity,is_sub_meter,name,building,"
    "floor_area_m2,parent,owner"
)


def test_an_export_stops_at_an_unrelated_file_and_writes_nothing(project, tmp_path):
    share = tmp_path / "share"
    share.mkdir()
    (share / "meters.csv").write_text(OURS)
    assert "meters.csv" in metercast(project, "publish", "--to", share, status=2).stderr
    assert {path.name: path.read_text() for path in share.iterdir()} == {"meters.csv": OURS}


def test_an_export_repeats_over_its_own_files_and_those_of_0_2_whatever_their_columns(project, tmp_path):
    share = tmp_path / "share"
    share.mkdir()
    (share / "meters.csv").write_text(f"{METERS_IN_0_2}\n")
    export = ("publish", "--to", share, "--table", "meters", "--table", "mine")
    for column in ("first", "second"):
        write_sql(project, "marts/mine.sql", f"select 1 as {column}")
        metercast(project, "build", "--no-check")
        metercast(project, *export)
        assert (share / "mine.csv").read_text() == f"{column}\n1\n"
    assert "office" in (share / "meters.csv").read_text()

    (share / "meters.csv").write_text(OURS)
    metercast(project, *export, status=2)
    assert (share / "meters.csv").read_text() == OURS


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("readings.csv", ["report", "-o", "readings.csv"]),
        ("notes.html", ["report", "-o", "notes.html"]),
        ("notes.html", ["diagnose", "--meter", "office", "--out", "notes.html"]),
        ("published/docs.html", ["docs"]),
    ],
)
def test_a_page_never_replaces_another_file(project, monkeypatch, name, command):
    monkeypatch.chdir(project)
    if not (project / name).exists():
        (project / name).write_text("<!doctype html><title>Ours</title>")
    before = (project / name).read_bytes()
    metercast(project, *command, status=2)
    assert (project / name).read_bytes() == before


def test_the_first_publish_leaves_a_folder_of_the_same_name_alone(tmp_path):
    write_project(tmp_path, {"office": series(2)})
    (tmp_path / "published").mkdir()
    (tmp_path / "published" / "meters.parquet").write_text(OURS)
    metercast(tmp_path, "build", "--no-check")
    assert "meters.parquet" in metercast(tmp_path, "publish", status=2).stderr
    assert (tmp_path / "published" / "meters.parquet").read_text() == OURS
