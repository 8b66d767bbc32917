"""Which column of a calendar says whether a day is closed, and what a list of days means."""

from datetime import timedelta

import polars as pl

from warehouse.sources.cells import words
from warehouse.sources.cells.headings import Heading
from warehouse.sources.infer.columns import Column, Sample
from warehouse.sources.parse.calendars import OPEN_END_YEAR


def names_holidays(column: Column) -> bool:
    """Whether a column of text is mostly blank, as one that names the holidays among all days is."""
    return column.kind == "text" and column.texts.null_count() * 2 > len(column.texts)


def holds_day_types(sample: Sample, column: Column) -> bool:
    """Whether a few words keep coming back, in a table that lists open days as well as closed ones."""
    days = sample.stamps["wall"]
    if column.kind != "text" or not 1 < len(column.distinct) <= len(days) / 3:
        return False
    names = [Heading(text) for text in column.distinct]
    is_every_day = len(days) >= 28 and days.sort().diff().max() == timedelta(days=1)
    is_unclear = _lists_most_days(sample, 14) and not all(name.says(words.CLOSED) for name in names)
    says_open = any(words.OPEN.match(name.words) for name in names)
    return is_every_day or is_unclear or (says_open and _range_days(sample).max() == 1)


def suggests_period(sample: Sample) -> bool:
    """Whether a list of days may be a term or the like: its words say so, or nothing explains its length."""
    table = sample.table
    labels = [Heading(text) for c in sample.columns if c.kind == "text" for text in c.distinct.head(200)]
    titles = [Heading(text) for text in (table.stem, *table.columns, *map(" ".join, table.titles))]
    closing = [label for label in labels if label.says(words.CLOSED)]
    if any(title.says(words.CLOSED) and not title.says(words.PERIOD) for title in titles):
        return False
    if labels and closing == labels and not any("shutdown" in label.words for label in labels):
        return False
    says_period = any(name.says(words.PERIOD) and not name.says(words.NO_WORK) for name in titles + labels)
    is_long = (_range_days(sample).quantile(0.5) or 0) > (2 if labels else 21) or _lists_most_days(sample, 42)
    return says_period or (is_long and not closing)


def _lists_most_days(sample: Sample, least: int) -> bool:
    """Whether it has a row for at least so many days, and leaves out little more than the weekends."""
    days = sample.stamps["wall"].dt.date().cast(pl.Int32).unique().sort()
    return len(days) >= max(least, 0.6 * (days[-1] - days[0]))


def _range_days(sample: Sample) -> pl.Series:
    """How many days each row of a calendar covers, for the rows that have an end."""
    rows = sample.stamps.with_columns(pl.col("last").fill_null(pl.col("wall")))
    rows = rows.filter(pl.col("last").dt.year() < OPEN_END_YEAR)
    return (rows["last"] - rows["wall"]).dt.total_days() + 1
