"""Which columns of numbers add to the load, and which only say again what another says.

Each rule that leaves a column out takes the sample, the column, and the other columns that may be load.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from warehouse.config.units import OTHER_QUANTITY, load_unit
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.words import pattern
from warehouse.sources.formats.table import heading_shape
from warehouse.sources.frames import differs
from warehouse.sources.infer.columns import Column, Sample
from warehouse.sources.infer.evidence.labels import is_label, repeats

_INTERVALS_IN_A_DAY = (24, 25, 48, 50, 96, 100, 144, 150, 288, 300)


def day_columns(sample: Sample) -> list[Column]:
    """The columns that hold a day's intervals: headed by times, or by one word and a count."""
    if sample.stamps["wall"].dt.hour().max():
        return []
    runs = defaultdict(list)
    has_header = sample.table.has_header
    for column in sample.columns:
        is_unnamed = has_header and re.fullmatch(r"column\d+", column.name)
        if column.kind in ("number", "empty") and re.search(r"\d", column.words) and not is_unnamed:
            runs[heading_shape(column.name)].append(column)
    for shape, run in runs.items():
        # With no header, an id may stand before the day's intervals, and their total after them.
        while not has_header and len(run) > 24 and (run[1].at - run[0].at > 1 or is_label(sample, run[0])):
            run.pop(0)
        if not has_header and len(run) - 1 in _INTERVALS_IN_A_DAY and is_sum(run[-1], run[:-1]):
            run.pop()
        is_load = not OTHER_QUANTITY.search(shape) and any(column.kind == "number" for column in run)
        is_meters = Heading(shape).says("meter") and not repeats(sample)
        if len(run) in _INTERVALS_IN_A_DAY and is_load and not is_meters:
            return run
    return []


def counts_rows(_: Sample, column: Column, others: Sequence[Column] = ()) -> bool:
    """Whether it numbers the rows, or the intervals of each day."""
    steps = column.numbers.diff().drop_nulls()
    return not column.is_load and len(steps) > 0 and (steps == 1).sum() >= 0.9 * len(steps)


def is_no_load(sample: Sample, column: Column, others: Sequence[Column]) -> bool:
    """Whether the values show that a column of unknown heading is no further load.

    It is a flag, keeps one value all day while the load moves, or follows a load as a cost or a current does.
    """
    loads = [other for other in others if other.is_load and not other.may_be_money]
    if not loads or ((column.is_load or column.is_tariff) and not column.may_be_money):
        return False
    frame = pl.DataFrame({"day": sample.stamps["wall"].dt.date(), "own": column.numbers}).drop_nulls()
    is_daily = frame.n_unique() <= 1.1 * frame["day"].n_unique() and frame.n_unique() * 2 <= len(frame)
    # In a list of meters, two may well rise and fall together.
    is_list = len(loads) > 1 and all(load.meter_id and not load.side for load in loads)
    is_follower = not is_list and any(follows(column, load) for load in loads)
    return frame["own"].is_in([0.0, 1.0]).all() or is_daily or is_follower


def follows(column: Column, load: Column) -> bool:
    """Whether the values are all but a multiple of the load's."""
    return len(column.distinct) >= 8 and bool(
        pl.select(pl.corr(column.numbers, load.numbers).fill_nan(0) > 0.99).item()
    )


def is_scattered(column: Column, others: Sequence[Column]) -> bool:
    """Whether it has a value only now and then, as a register or a total may, among fuller columns."""
    given = column.numbers.is_not_null()
    return not (given & given.shift()).any() and any(given.sum() * 4 <= o.numbers.count() for o in others)


def adds_to(column: Column, energies: Sequence[Column]) -> bool:
    """Whether a column of power measures something that the columns of energy beside it do not.

    It is the only word of an export, is of another tariff or place, or runs only while they rest.
    """
    if column.side == "exports":
        return not column.is_production and all(other.side != "exports" for other in energies)
    parts = [set(pattern("tariff", "place").findall(each.words)) for each in (column, *energies)]
    is_other_part = all(parts) and not any(part <= parts[0] for part in parts[1:])
    return is_other_part or all(take_turns([column, other]) for other in energies)


def take_turns(columns: Sequence[Column]) -> bool:
    """Whether one runs at a time, again and again, as the tariffs of one meter do."""
    runs = pl.DataFrame({str(column.at): column.numbers.fill_null(0) != 0 for column in columns})
    is_alone = (runs.sum_horizontal() > 1).sum() <= 0.1 * len(runs)
    return is_alone and all(len(column.rle()) >= 4 for column in runs)


def is_sum(total: Column, parts: Sequence[Column], less: Sequence[Column] = ()) -> bool:
    expected = sum(c.numbers.fill_null(0) for c in parts) - sum(c.numbers.fill_null(0).abs() for c in less)
    fits = ((total.numbers - expected).abs() <= 0.01 * total.numbers.abs() + 0.01).drop_nulls()
    return bool(total.numbers.abs().sum()) and fits.sum() >= 0.98 * len(fits)


def restates(sample: Sample, column: Column, others: Sequence[Column]) -> bool:
    """Whether `column` is the running register of one of `others`, or its totals over longer periods."""
    others = [other for other in others if not other.is_rate]
    level = column.numbers
    # A meter that merely starts late has few values too, but they follow one another.
    if others and (not column.meter_id or is_scattered(column, others)):
        fuller = (other for other in others if level.count() * 2 <= other.numbers.count())
        if any(_are_close(float(level.sum()), float(_in_unit_of(column, other).sum())) for other in fuller):
            return True
    return climbs(sample, column) and any(stamp_by_register(sample, column, other) for other in others)


def climbs(sample: Sample, column: Column) -> bool:
    steps = _steps(sample, column)
    rises = int((steps > 0).sum())
    is_high = (column.numbers.quantile(0) or 0) > 3 * float(steps.sum())
    return (steps < 0).sum() * 8 <= rises and (rises >= 8 or is_high)


def stamp_by_register(sample: Sample, register: Column, usage: Column) -> str | None:
    """Which end of its interval a stamp marks, if one column is the running register of the other.

    The register is read at the stamp. So it has risen by a row's own usage only if the stamp is its end.
    """
    rows = sample.in_time(level=register.numbers, used=_in_unit_of(register, usage).fill_null(0))
    rows = rows.with_columns(end=pl.col("used").cum_sum().over("series")).drop_nulls("level")
    rows = rows.with_columns(start=pl.col("end") - pl.col("used"))
    rises = rows.select(pl.col("level", "start", "end").diff().over("series"))
    level, *sides = rises.sum().row(0)
    as_starts, as_ends = rises.select((pl.col("start", "end") - pl.col("level")).abs().sum()).row(0)
    if not any(_are_close(level, side) for side in sides):
        return None
    return "end" if as_ends * 2 < as_starts else "start"


def _in_unit_of(column: Column, other: Column) -> pl.Series:
    ratio = load_unit(other.unit).size / load_unit(column.unit).size if column.unit and other.unit else 1
    return other.numbers * ratio


def is_running(sample: Sample, column: Column) -> bool | None:
    """Whether the values are a running register, or None where they leave it open.

    A register hardly ever falls, whereas a load falls about as often as it rises.
    """
    steps = _steps(sample, column)
    rises = steps.filter(steps > 0)
    falls = int((steps < 0).sum())
    travel = float(steps.abs().sum())
    is_far_from_zero = column.numbers.abs().sum() > 200 * travel
    if len(rises) < 3 or falls * 8 > len(rises):
        drifts = len(rises) >= 24 and abs(float(steps.sum())) > 0.2 * travel
        is_proposed = column.is_register and len(rises) > 0 and not falls
        return None if is_far_from_zero and (drifts or is_proposed) else False
    is_even = rises.round(6).n_unique() <= 2
    is_rare = falls * 30 <= len(rises)
    if column.is_register:
        return is_rare or not is_even
    if is_even or len(rises) < 12:
        return None if is_far_from_zero and not falls else False
    return is_rare or None


def climb_alike(sample: Sample, columns: Sequence[Column], least: int) -> bool:
    """Whether all are running registers or none is, of the columns with more than `least` distinct values."""
    return len({is_running(sample, c) is False for c in columns if len(c.distinct) > least}) <= 1


def running_among(sample: Sample, column: Column) -> list[str]:
    """Names the meters or registers in a column that only climb, while others there rise and fall."""
    step = pl.col("level").drop_nulls().diff()
    rises = pl.col("rises")
    falls = pl.col("falls")
    each = sample.in_time(level=column.numbers).group_by("series", maintain_order=True)
    has_load = ((falls >= 8) & (falls * 3 > rises)).any()
    counts = each.agg(rises=(step > 0).sum(), falls=(step < 0).sum())
    return counts.filter(has_load & (rises >= 24) & (falls * 30 <= rises))["series"].to_list()


def _steps(sample: Sample, column: Column) -> pl.Series:
    """How far each value lies above the one before it in time."""
    rows = sample.in_time(level=column.numbers).drop_nulls("level")
    return rows.select(pl.when(~differs("series")).then(pl.col("level").diff())).to_series()


def _are_close(one: float, other: float) -> bool:
    return other != 0 and abs(one - other) <= 0.02 * abs(other)
