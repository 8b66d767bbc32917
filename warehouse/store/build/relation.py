"""Describes a built SQL model from its columns: its keys, its time column and its values."""

from dataclasses import dataclass
from typing import Self

from warehouse.database import Connection, identifier

KEYS = ("meter_id", "origin", "ts")
_INSTANT = "TIMESTAMP WITH TIME ZONE"


@dataclass(frozen=True)
class Relation:
    name: str
    """Qualified and quoted."""
    types: dict[str, str]

    @classmethod
    def describe(cls, con: Connection, name: str) -> Self:
        found = con.sql(f"from {name}")
        return cls(name, {column: str(kind) for column, kind in zip(found.columns, found.types, strict=True)})

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for key in KEYS if key in map(str.lower, self.types))

    @property
    def values(self) -> list[str]:
        return [column for column in self.types if column.lower() not in KEYS]

    @property
    def time(self) -> str | None:
        """The column that places a row in time."""
        kinds = {column.lower(): kind for column, kind in self.types.items()}
        return next((key for key in ("origin", "ts") if kinds.get(key) == _INSTANT), None)

    def is_list(self, column: str) -> bool:
        return self.types[column].endswith("]")

    def is_float(self, column: str) -> bool:
        return self.types[column].startswith(("DOUBLE", "FLOAT"))

    def as_number(self, column: str) -> str:
        """SQL that casts a feature for estimators. Text becomes a fixed code, and a date a day number."""
        name = identifier(column)
        kind = self.types[column]
        if self.is_list(column):
            return f"{name}::float[]"
        if kind.startswith(("VARCHAR", "ENUM")):
            return f"(md5_number({name}::varchar) % 997)::float"
        if kind.startswith(("DATE", "TIME", "INTERVAL")):
            return f"(epoch({name}) / 86400)::float"
        return f"try_cast({name} as float)"
