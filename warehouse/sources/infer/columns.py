"""A sample of a table's rows, column by column: the material that a layout is inferred from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from warehouse.config.units import any_unit, weather_unit, weather_unit_in
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Settings
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.numbers import UNIT_SUFFIX, WEATHER_SUFFIX, bare_weather, is_blank, parse_numbers
from warehouse.sources.cells.stamps import is_stamp
from warehouse.sources.formats.table import Table, is_number
from warehouse.sources.frames import in_order

_CLOCK = re.compile(
    r"\d{1,2}[:h]\d\d(:\d\d(\.\d+)?)? ?([ap]\.?m\.?)? ?((-|\u2013|to|\+) ?[\d:]+ ?([ap]m)?|z)?", re.IGNORECASE
)
_HOUR_RANGE = r"^[012]?\d ?[-\u2013] ?[012]?\d$"


@dataclass(frozen=True, kw_only=True)
class Column(Heading):
    """A heading, and the cells under it. Columns are equal if their headings are."""

    at: int
    texts: pl.Series
    # The decimal marks, with the one that the file's other columns use first.
    marks: str
    # What a line above the table says of the column, as in "T2M  Temperature at 2 Meters (C)".
    legend: str

    read_unit = staticmethod(any_unit)
    __eq__ = Heading.__eq__
    __hash__ = Heading.__hash__

    @cached_property
    def distinct(self) -> pl.Series:
        """The texts that are not blank, each once, in the file's order."""
        return self.texts.unique(maintain_order=True).to_frame().remove(is_blank(pl.first())).to_series()

    @cached_property
    def labels(self) -> list[Heading]:
        """Its first different texts, to be read as headings are."""
        return [Heading(text) for text in self.distinct.head(200)]

    @cached_property
    def bare(self) -> pl.Series:
        """The texts, less any unit or quality code beside them."""
        if self.kind == "number" and self.distinct.str.contains(r"^[-\d.]+$").all():
            return self.texts
        return bare_weather(self.texts.str.replace(UNIT_SUFFIX, ""))

    @cached_property
    def stated_unit(self) -> str | None:
        """The unit of weather that most cells have beside their number, or its heading or legend gives."""
        beside = self.distinct.str.extract(r"\d" + WEATHER_SUFFIX).drop_nulls()
        if len(beside) * 2 > len(self.distinct):
            return weather_unit(beside[0])
        return self.weather_unit or weather_unit_in(self.legend)

    @cached_property
    def kind(self) -> str:
        """What most cells hold: "stamp", "clock", "number", "text" or "empty"."""
        if 23 <= len(self.distinct) <= 25 and self.distinct.str.contains(_HOUR_RANGE).all():
            return "clock"
        given = self.texts.filter(self.texts.is_in(self.distinct.implode()))
        sample = given.gather_every(len(given) // 60 + 1).to_list()
        for kind, test in (("stamp", is_stamp), ("clock", _CLOCK.fullmatch), ("number", is_number)):
            if sum(bool(test(text)) for text in sample) * 2 > len(sample):
                return kind
        return "text" if sample else "empty"

    @cached_property
    def numbers(self) -> pl.Series:
        """The cells as numbers, under whichever decimal mark reads more, which is enough to judge them by."""
        usual = parse_numbers(self.bare, self.marks[0])
        if usual.count() == self.bare.count():
            return usual
        return max(usual, parse_numbers(self.bare, self.marks[1]), key=pl.Series.count)


@dataclass(frozen=True)
class Sample:
    """The first rows of a table.

    Once the time is found, `columns` are the other columns, and `stamps` has for each row its `wall` time,
    its `utc_offset`, its `order` within the day, a `key` that tells moments apart, and its `series`.
    """

    table: Table
    project_zone: str
    columns: list[Column]
    stamps: pl.DataFrame = field(default_factory=pl.DataFrame)
    # What stands in the time's column in rows that have no time.
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, project_zone: str) -> Self:
        chunk = next(table.chunks(range(len(table.columns))), None)
        if chunk is not None:
            chunk = chunk.filter(pl.any_horizontal(pl.exclude("line", "overflow").is_not_null()))
        if chunk is None or chunk.is_empty():
            raise MetercastError(f"{table.name} has no rows under its header.")
        cells = pl.concat(chunk.head(50).drop("line", "overflow")).drop_nulls()
        commas, points = (
            cells.str.contains(rf"^-?(0{mark}\d+|\d+{mark}(\d\d?|\d{{4,}}))$").sum() for mark in (",", "[.]")
        )
        marks = ",." if commas > points else ".,"
        lines = (" ".join(row).strip("# ").split(maxsplit=1) for row in reversed(table.titles))
        legends = {line[0].rstrip(":="): line[1] for line in lines if len(line) == 2}
        columns = [
            Column(
                name, table.unit(at), at=at, texts=chunk[str(at)], marks=marks, legend=legends.get(name, "")
            )
            for at, name in enumerate(table.columns)
        ]
        return cls(table, project_zone, columns)

    def named(self, names: Any) -> list[Column]:
        """The columns that a setting names. It may be one name, several or None."""
        found = {column.at: column for column in self.columns}
        listed = [names] if isinstance(names, str) else names or ()
        taken = [name for name in listed if self.table.position(name) not in found]
        if taken:
            raise MetercastError(f"{self.table.name}: {taken[0]!r} holds the time, and so nothing else.")
        return [found[self.table.position(name)] for name in listed]

    def where(self, is_kept: pl.Series) -> Self:
        """The sample with only some of its rows."""
        if is_kept.all():
            return self
        columns = [replace(column, texts=column.texts.filter(is_kept)) for column in self.columns]
        return replace(self, columns=columns, stamps=self.stamps.filter(is_kept))

    def keyed(self, keys: list[Column]) -> Self:
        """The sample with a series for each meter and register that these columns name."""
        texts = [pl.lit(key.texts) for key in keys] or [pl.lit("")]
        series = pl.concat_str(texts, separator="|", ignore_nulls=True).cast(pl.Categorical)
        return replace(self, stamps=self.stamps.with_columns(series=series))

    def in_time(self, **numbers: pl.Series) -> pl.DataFrame:
        """Puts `series` and these numbers in order: one series after another, each in the order of time."""
        return self.stamps.select("series", **numbers)[self._order]

    @cached_property
    def _order(self) -> pl.Series:
        keys = self.stamps.select(pl.col("series").to_physical(), "wall", "order")
        return in_order(keys.with_row_index(), *keys.columns)["index"]

    def values(self, settings: Settings) -> list[Column]:
        """The columns that the settings read numbers from."""
        if settings.get("day_columns"):
            return self.named([self.table.columns[at] for at in self.table.run(*settings["day_columns"])])
        names = settings.get("columns", {}).values()
        return self.named([*settings.get("value", ()), *settings.get("export", ()), *names])


def best(columns: list[Column], merit: Callable[[Column], Any]) -> list[Column]:
    """The columns of the highest merit. Where merit is yes or no: those that have it, or all if none does."""
    highest = max(map(merit, columns), default=None)
    return [column for column in columns if merit(column) == highest]


def names_of(columns: list[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def joined(columns: list[Column]) -> pl.Series:
    return pl.select(pl.concat_str([pl.lit(column.texts) for column in columns], separator=" ")).to_series()
