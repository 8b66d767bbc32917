"""Turns meters' records into readings: corrections win, and the load is import less export."""

from bisect import bisect_left

import polars as pl

from warehouse.sources.frames import differs, in_order


def net_readings(records: pl.DataFrame) -> pl.DataFrame:
    """Each meter's readings in order, as spans that never overlap."""
    if records["issued_at"].count():
        # Where a supplier dates its revisions, the latest wins, in whatever order they were loaded.
        revised = pl.col("issued_at")
        records = records.filter((revised == revised.max().over("series", "channel", "ts")).fill_null(True))
    rank = pl.col("load_id").cast(pl.Int64) * 2**20 + pl.col("fold")
    records = records.select("series", "source_id", "channel", "is_export", "ts", "until", "value", rank=rank)
    is_register = pl.col("ts") == pl.col("until")
    if len(registers := records.filter(is_register)):
        from warehouse.sources.load.registers import register_spans

        records = pl.concat([records.filter(~is_register), register_spans(registers).select(records.columns)])
    if records.select((pl.col("channel") != "").any()).item():
        # A source's tariff registers add up. Two sources of one direction are the same energy told twice.
        records = _newest(records, ["series", "source_id", "channel"])
        records = _newest(_added(records, ["series", "source_id", "is_export"]), ["series", "is_export"])
        has_import = (~pl.col("is_export")).any().over("series")
        records = _added(records.with_columns(has_import=has_import), ["series"])
        # With no word of the import, an export of nothing does not make the load zero.
        records = records.filter(~(pl.col("is_export") & pl.col("has_import") & (pl.col("value") == 0)))
    else:
        records = _newest(records, ["series"])
    return records.select(meter_id="series", ts="ts", until="until", kwh=pl.col("value") + 0.0)


def _islands(records: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Numbers the sets of spans that overlap one another."""
    records = in_order(records, *keys, "ts")
    if records.select((differs(*keys) | (pl.col("ts") >= pl.col("until").shift())).all()).item():
        return records.with_columns(island=pl.int_range(pl.len()))
    reached = pl.col("until").cum_max().shift().over(keys)
    return records.with_columns(island=(pl.col("ts") >= reached).fill_null(True).cum_sum())


def _newest(records: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Keeps the latest load's span wherever spans overlap."""
    records = _islands(records, keys)
    if (records["island"].diff() != 0).all():
        return records.drop("island")
    records = records.filter(pl.col("rank") == pl.col("rank").max().over("island", "ts", "until"))
    records = records.unique(["island", "ts", "until"], keep="last", maintain_order=True).with_row_index()
    contested = records.filter(pl.len().over("island") > 1).sort(
        "island", "rank", "ts", descending=[False, True, False]
    )
    beaten = []
    current = None
    kept: list[tuple[int, int]] = []
    for index, island, ts, until in contested.select(
        "index", "island", pl.col("ts", "until").dt.epoch()
    ).rows():
        if island != current:
            current = island
            kept = []
        at = bisect_left(kept, (ts, until))
        if (at and kept[at - 1][1] > ts) or (at < len(kept) and kept[at][0] < until):
            beaten.append(index)
        else:
            kept.insert(at, (ts, until))
    return records.filter(~pl.col("index").is_in(beaten)).drop("index", "island")


def _added(records: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Merges spans that overlap into one, which holds their sum."""
    summed = ["ts", "until", "value", "rank", "is_export"]
    return (
        _islands(records.sort("channel"), keys)
        .group_by("island", maintain_order=True)
        .agg(
            pl.exclude(summed).first(),
            pl.col("ts").min(),
            pl.col("until", "rank").max(),
            # In a fixed order, so that the same records always give the very same sum.
            pl.col("value").sort().sum(),
            pl.col("is_export").all(),
        )
        .drop("island")
    )
