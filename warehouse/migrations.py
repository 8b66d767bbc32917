"""Brings a stored warehouse up to the tables of this version.

sql/schema/ describes the tables as they are now, and creates any that is missing. A change to a table that
users already have also needs a file in sql/schema/migrations/, which each stored warehouse runs once, in
order of name. Those names begin with the format that they lead to.
"""

from hashlib import sha256
from pathlib import Path

import duckdb

from warehouse.errors import MetercastError
from warehouse.files import write_atomically

FORMAT_VERSION = 3
SHIPPED_SQL = Path(__file__).resolve().parent.parent / "sql"


def stored_format(state: Path) -> int | None:
    """The format of a state folder, or None if it has no warehouse yet. Refuses a newer format."""
    marker = state / "format"
    found = marker.read_text("utf-8", "replace").strip() if marker.exists() else ""
    if found and (not found.isdigit() or int(found) > FORMAT_VERSION):
        raise MetercastError(
            f"{state} has format {found}, from a newer metercast; this one reads format {FORMAT_VERSION}. "
            "Upgrade metercast. Nothing was changed."
        )
    return int(found) if found else None


def check_format(state: Path) -> None:
    """Makes the state folder if there is none, and refuses one from a newer metercast."""
    stored_format(state)
    state.mkdir(exist_ok=True)


def mark_format(state: Path) -> None:
    """Records this version's format, which keeps older versions from writing to the folder."""
    if stored_format(state) != FORMAT_VERSION:
        write_atomically(state / "format", f"{FORMAT_VERSION}\n")


def migrate(con: duckdb.DuckDBPyConnection) -> None:
    """Runs the migrations that the warehouse has not had, then creates any missing table."""
    schemas = [path.read_text("utf-8") for path in sorted((SHIPPED_SQL / "schema").glob("*.sql"))]
    migrations = sorted((SHIPPED_SQL / "schema" / "migrations").glob("*.sql"))
    # The schema is on record as a migration is, so that a warehouse that has it need not run it again.
    present = f"schema {sha256(''.join(schemas).encode()).hexdigest()[:12]}"
    is_new = not con.execute("from duckdb_schemas() where schema_name = 'store'").fetchall()
    con.execute("create schema if not exists store")
    con.execute("create table if not exists store.migrations (name varchar not null)")
    done = {name for (name,) in con.execute("from store.migrations").fetchall()}
    if done >= {present, *(migration.stem for migration in migrations)}:
        return
    for migration in migrations:
        if migration.stem not in done:
            if not is_new:
                con.execute(migration.read_text("utf-8"))
            con.execute("insert into store.migrations values (?)", [migration.stem])
    for schema in schemas:
        con.execute(schema)
    if present not in done:
        con.execute("insert into store.migrations values (?)", [present])
