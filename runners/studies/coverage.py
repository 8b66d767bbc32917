"""How much of each meter's and station's span has data, and where the gaps are."""

import polars as pl

_SERIES = ("name", "variable")
_LISTED_GAPS = 5
_HOURS = (pl.col("until") - pl.col("ts")).dt.total_seconds() / 3600


def longest_gaps(spans: pl.DataFrame) -> pl.DataFrame:
    """`spans` are each series' unbroken spans of data, in order."""
    gaps = spans.select(*_SERIES, ts="until", until=pl.col("ts").shift(-1).over(_SERIES)).drop_nulls()
    ranked = gaps.with_columns(hours=_HOURS).sort(*_SERIES, -pl.col("hours"), "ts")
    return ranked.group_by(_SERIES, maintain_order=True).head(_LISTED_GAPS)


def coverage(spans: pl.DataFrame) -> pl.DataFrame:
    load = spans.filter(variable="kwh")
    overlaps = (pl.col("ts") < load["until"].max()) & (pl.col("until") > load["ts"].min())
    return spans.group_by(_SERIES, maintain_order=True).agg(
        first_ts=pl.col("ts").min(),
        until=pl.col("until").max(),
        coverage=_HOURS.sum() * 3600 / (pl.col("until").max() - pl.col("ts").min()).dt.total_seconds(),
        longest_gap_hours=((pl.col("ts") - pl.col("until").shift()).dt.total_seconds() / 3600)
        .max()
        .fill_null(0),
        overlaps_load=overlaps.any() if load.height else pl.lit(False),
    )
