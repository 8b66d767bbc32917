import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.projects import series, write_readings, write_sql
from tests.running import metercast, query

DOUBLE = (
    "-- One row per meter and interval.\nselect meter_id, ts, kwh * 2 as kwh from {{ ref('readings') }}\n"
)


def names(folder, *args):
    return [row["name"] for row in json.loads(metercast(folder, "ls", "--format", "json", *args).stdout)]


def total(folder, model, *args):
    sql = f"select sum(kwh) as kwh from {model}"
    return json.loads(metercast(folder, "query", sql, "--format", "json", *args).stdout)[0]["kwh"]


def test_comments_and_white_space_rebuild_nothing(pair):
    write_sql(pair, "marts/doubled.sql", DOUBLE + "order by ts")
    assert "1 built" in metercast(pair, "build").stdout
    write_sql(
        pair,
        "marts/doubled.sql",
        "/* Twice. */\n" + DOUBLE.replace(", ", ",\n\t") + "order\n  by ts; -- done",
    )
    assert "0 built, 0 extended" in metercast(pair, "build").stdout


def test_white_space_inside_text_is_an_edit(pair):
    for text in ("a b", "a  b"):
        write_sql(pair, "marts/label.sql", f"select '{text}' as label")
        metercast(pair, "build")
        assert query(pair, "from label") == [{"label": text}]


def test_a_failed_test_shows_rows_and_leaves_every_live_table_as_it_was(pair):
    write_sql(pair, "marts/doubled.sql", DOUBLE)
    metercast(pair, "build")
    before = total(pair, "doubled"), total(pair, "readings")
    write_readings(pair, {"a": series(17), "b": series(17, seed=1)})
    write_sql(pair, "marts/doubled.sql", DOUBLE.replace("* 2", "* -2"))
    write_sql(pair, "tests/doubled_is_positive.sql", "select * from doubled where kwh < 0")
    message = metercast(pair, "build", status=1).stderr
    assert (
        "doubled_is_positive" in message
        and f"{2 * 17 * 24} failing rows" in message
        and "2024-03-" in message
    )
    assert (total(pair, "doubled"), total(pair, "readings")) == before


@pytest.mark.parametrize(
    ("test", "holds", "fails"),
    [
        ("not_null", "('a'), ('b')", "('a'), (null)"),
        ("unique", "('a'), (null), (null)", "('a'), ('a')"),
        ('accepted_values: {values: [a, "o\'b"]}', "('a'), ('o''b')", "('c')"),
        ("relationships: {to: \"ref('readings')\", field: meter_id}", "('a'), ('b')", "('z')"),
        ("dbt_utils.accepted_range: {arguments: {min_value: 0, max_value: 5}}", "(0), (5)", "(6)"),
    ],
    ids=lambda case: case.split(":")[0],
)
def test_dbts_generic_tests(pair, test, holds, fails):
    yaml = (
        f"models:\n  - name: things\n    columns:\n      - name: thing\n        tests:\n          - {test}\n"
    )
    write_sql(pair, "marts/things.yml", yaml)
    write_sql(pair, "marts/things.sql", f"select * from (values {holds}) as rows (thing)")
    assert "1 test passed" in metercast(pair, "build").stdout
    write_sql(pair, "marts/things.sql", f"select * from (values {fails}) as rows (thing)")
    assert "1 failing row" in metercast(pair, "build", status=1).stderr
    assert "0 passed, 1 failed" in metercast(pair, "test", "-s", "things", status=1).stdout


def test_a_test_that_only_warns_lets_the_build_through(pair):
    write_sql(pair, "tests/odd.sql", "{{ config(severity='warn') }} select * from readings limit 1")
    assert "1 warned" in metercast(pair, "build").stdout


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select meter_id, date_trunc('day', ts) as ts, kwh as x from load_filled", "must be unique"),
        ("select meter_id, ts + interval 1 minute as ts, 1 as x from load_filled", "on the grid"),
        ("select ts, 1 as x from load_filled", "select meter_id with origin, ts or both"),
        ("select meter_id, ts::timestamp as ts, 1 as x from load_filled", "must be an instant"),
        ("select meter_id, ts, 1 as is_workday from load_filled", "both have a feature is_workday"),
    ],
)
def test_a_features_keys_are_tested_without_being_asked(pair, sql, message):
    write_sql(pair, "features/mine.sql", sql)
    assert message in metercast(pair, "build", status=1).stderr


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (
            "{{ config(\n  tags='x'\n) }}\n{# a\nb #}\nselect\n{% for n in [1, 2] %}\n{{ n }},\n{% "
            "endfor %}\nkwhh\nfrom readings",
            "line 10: Binder Error",
        ),
        ("select\n{{ scores() }},\nfrom from backtests", "line 3: Parser Error"),
        (
            "select 1\nfrom {{ ref('readigns') }}",
            "line 2: there is no enabled SQL model readigns. Did you mean readings?",
        ),
        ("select 1,\n{{ var('nope') }}", "line 2: var nope is not set"),
        ("select 1,\n\n{{ broken( }}", "line 3: unexpected"),
        ("select 1;\ndrop table readings", "line 1: a SQL model is one SELECT"),
        ("select 'open", "never closed"),
        ("{{ config(materialised='view') }} select 1", "Did you mean materialized?"),
    ],
)
def test_an_error_gives_the_line_in_the_users_own_file(pair, sql, message):
    write_sql(pair, "marts/mine.sql", sql)
    stderr = metercast(pair, "build", status=1).stderr
    assert "sql/marts/mine.sql" in stderr and message in stderr


@pytest.mark.parametrize(
    ("path", "sql"),
    [
        ("marts/tune_trials.sql", "select 1 as n"),
        ("features/mine.sql", "select meter_id, known_at as origin, kwh as __row from load_filled"),
        ("features/mine.sql", 'select meter_id, known_at as origin, kwh as "*" from load_filled'),
    ],
)
def test_a_name_that_is_taken_is_refused_with_its_file(pair, path, sql):
    write_sql(pair, path, sql)
    stderr = metercast(pair, "build", status=1).stderr
    assert f"Error: sql/{path}" in stderr and "Rename it." in stderr


def test_a_cycle_is_named(pair):
    write_sql(pair, "marts/hen.sql", "select * from egg")
    write_sql(pair, "marts/egg.sql", "select * from {{ ref('hen') }}")
    assert any(
        loop in metercast(pair, "build", status=1).stderr
        for loop in ("egg -> hen -> egg", "hen -> egg -> hen")
    )


def test_selectors(pair):
    write_sql(pair, "marts/own/top.sql", "{{ config(tags=['cheap']) }} select 1 as n")
    write_sql(pair, "marts/own/middle.sql", "select * from top")
    write_sql(pair, "marts/own/bottom.sql", "{{ config(tags='cheap') }} select * from middle")
    assert names(pair, "-s", "middle") == ["middle"]
    assert names(pair, "-s", "+middle") == ["top", "middle"]
    assert names(pair, "-s", "middle+") == ["middle", "bottom"]
    assert names(pair, "-s", "top", "bottom") == names(pair, "-s", "tag:cheap") == ["top", "bottom"]
    assert names(pair, "-s", "tag:cheap,middle+") == ["bottom"]
    assert names(pair, "-s", "path:sql/marts/own", "--exclude", "bottom") == ["top", "middle"]
    assert "Did you mean middle?" in metercast(pair, "build", "-s", "midle", status=2).stderr
    assert "2 built" in metercast(pair, "build", "-s", "middle").stdout
    assert "1 built" in metercast(pair, "build").stdout


def test_vars_macros_and_views(pair):
    write_sql(
        pair,
        "macros/scaled.sql",
        "{% macro scaled(column) %}{{ column }} * {{ var('factor', 1) }}{% endmacro %}",
    )
    write_sql(
        pair,
        "marts/scaled.sql",
        "{{ config(materialized='view') }} select {{ scaled('kwh') }} as kwh from readings",
    )
    assert "view scaled" in metercast(pair, "build", "--vars", "{factor: 3}").stderr
    assert total(pair, "scaled") == pytest.approx(3 * total(pair, "readings"))
    assert "kwh * 1 as kwh" in metercast(pair, "compile", "scaled").stdout


def test_show_previews_a_file_without_making_it_live(pair):
    write_sql(pair, "marts/doubled.sql", DOUBLE)
    rows = json.loads(metercast(pair, "show", "doubled", "--limit", 1, "--format", "json").stdout)
    assert rows[0]["kwh"] == 2 * list(series(16).values())[-1]
    metercast(pair, "query", "from doubled", status=1)


def test_a_dev_build_leaves_the_live_tables_alone(pair):
    write_sql(pair, "marts/doubled.sql", DOUBLE)
    metercast(pair, "build")
    live = total(pair, "doubled")
    write_sql(pair, "marts/doubled.sql", DOUBLE.replace("* 2", "* 4"))
    write_readings(pair, {"a": series(17), "b": series(17, seed=1)})
    metercast(pair, "build", "--target", "dev")
    assert total(pair, "doubled") == live
    assert total(pair, "doubled", "--target", "dev") == pytest.approx(
        4 * total(pair, "readings", "--target", "dev")
    )


def test_a_copied_model_replaces_the_shipped_one_and_is_never_overwritten(pair):
    copy = Path(metercast(pair, "copy", "recent_load").stdout.strip())
    assert "0 built" in metercast(pair, "build").stdout
    copy.write_text(copy.read_text().replace("last_kwh", "newest_kwh"))
    metercast(pair, "copy", "recent_load", status=1)
    metercast(pair, "build")
    assert "newest_kwh" in query(pair, "from recent_load limit 1")[0]


def test_query_writes_csv_with_utc_instants_and_cannot_write(pair):
    sql = "select '=1+1' as id, min(ts) as ts, -1.5 as n from readings"
    assert (
        metercast(pair, "query", sql, "--format", "csv").stdout
        == "id,ts,n\n'=1+1,2024-03-01T00:00:00Z,-1.5\n"
    )
    assert "read-only" in metercast(pair, "query", "delete from raw.readings", status=1).stderr


def test_a_newer_state_format_is_refused(pair):
    (pair / ".metercast" / "format").write_text("99\n")
    assert "from a newer metercast" in metercast(pair, "build", status=1).stderr


def test_a_busy_file_is_reported_with_its_holder(pair, monkeypatch):
    monkeypatch.setattr("warehouse.database.BUSY_SECONDS", 0.1)
    hold = "import duckdb, sys; con = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, pair / ".metercast" / "warehouse.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        message = metercast(pair, "build", status=1).stderr
        holder.communicate(b"\n")
    assert f"PID {holder.pid}" in message


def test_help_loads_no_numerical_library():
    probe = "import sys, cli; cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.run(
        [sys.executable, "-c", probe], cwd=root, capture_output=True, text=True, check=True
    ).stdout
    assert "click" in loaded.split()
    assert not {"numpy", "polars", "duckdb", "torch", "pandas", "pyarrow"} & set(loaded.split())


def test_a_linked_folder_of_sql_is_built_and_a_broken_link_is_an_error(pair, tmp_path):
    shared = write_sql(tmp_path, "marts/linked.sql", "select 7 as n").parent
    (shared / "loop").symlink_to(shared)
    (pair / "sql").mkdir()
    (pair / "sql" / "marts").symlink_to(shared)
    metercast(pair, "build")
    assert query(pair, "from linked") == [{"n": 7}]
    metercast(pair, "backup", tmp_path / "backup")
    assert "sql/marts/linked.sql" in zipfile.ZipFile(tmp_path / "backup" / "project.zip").namelist()
    shared.rename(tmp_path / "moved")
    assert "sql/marts is a link" in metercast(pair, "build", status=1).stderr
