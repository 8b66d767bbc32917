"""Finds the rows of a meter file that are totals of other rows."""

import polars as pl

from warehouse.sources.frames import is_duplicated
from warehouse.sources.parse.rejects import REMARK, Rejects


def without_totals(rows: pl.DataFrame, rejects: Rejects) -> pl.DataFrame:
    """Sets aside a period's total that stands among its intervals.

    It is under one of their stamps, at 23:59, or before or after them all. And it adds up the rows beside it,
    dwarfs the undisputed readings, or lasts longer than the row whose start it shares.
    """
    wall = pl.col("wall")
    size = pl.col("written").abs()
    stamp = ["group", "wall"]
    is_last_minute = (wall.dt.hour() == 23) & (wall.dt.minute() == 59)
    closes_day = is_last_minute & ((wall.dt.minute() % 5 != 0).mean() < 0.1)
    suspects = is_duplicated(rows, *stamp)
    if ends_days := rows.select(wall.unique()).select(is_last_minute.any()).item():
        suspects |= rows.select(closes_day).to_series()
    has_giant = rows.group_by("group").agg(giant=size.max() * 4 > size.sum())["giant"].any()
    if not (has_giant or ends_days or suspects.any()):
        return rows
    is_suspect = pl.col("is_suspect")
    undisputed = size.filter(~is_suspect & (size > 0))
    marked = rows.with_columns(is_suspect=suspects).with_row_index()
    usual = marked.group_by("group").agg(
        opens=wall.min(),
        closes=wall.max(),
        middle=size.filter(size > 0).median(),
        highest=pl.when(undisputed.len() >= 12).then(undisputed.max()),
    )
    edges = marked.filter(is_suspect | wall.is_in(pl.concat([usual["opens"], usual["closes"]]).implode()))
    edges = edges.join(usual, on="group")
    is_total = is_suspect & (size > 4 * pl.col("highest"))
    if "end" in rows.columns:
        length = (pl.col("end") - wall).dt.total_seconds()
        is_total |= (length >= 3 * 3600) & (length > 2 * length.filter(length > 0).min().over(stamp))
    is_outermost = (wall == pl.col("opens")) | (wall == pl.col("closes"))
    large = edges.filter((is_suspect | is_outermost) & (size > 3 * pl.col("middle")))
    marked = marked.filter(pl.col("group").is_in(large["group"].implode()))
    marked = marked.with_columns(may_be_sum=pl.col("index").is_in(large["index"].implode()))
    totals = pl.concat([edges.filter(is_total)["index"], marked["index"].filter(_are_sums(marked))])
    is_total = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(totals.implode())
    return rejects.set_aside(rows, is_total, pl.col("written"), REMARK)


def _are_sums(rows: pl.DataFrame) -> pl.Series:
    """Marks the rows in `may_be_sum` that add up the rows above them, those below, or the whole series."""
    marks = pl.col("may_be_sum")
    written = pl.col("written")
    rows = rows.with_columns(
        above=marks.cum_sum(reverse=True).over("group"), below=marks.cum_sum().over("group")
    )
    parts = written.filter(~marks)
    # In a file of one day, the last hour may equal all the others by chance.
    is_enough = ((parts != 0).sum() >= 7) & (pl.col("is_suspect") | (parts.len() >= 24))
    is_sum = is_enough & ((written - parts.sum()).abs() <= 0.002 * written.abs())
    runs = (["group", "above"], ["group", "below"], ["group"])
    return rows.select(
        (marks & pl.any_horizontal(is_sum.over(run) for run in runs)).fill_null(False)
    ).to_series()
