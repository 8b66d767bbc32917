"""Which columns of numbers add to the load, and which only say again what another says."""

import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from warehouse.config.units import METER_UNITS, OTHER_QUANTITY, POWER_UNITS
from warehouse.sources.cells import words
from warehouse.sources.cells.headings import Heading
from warehouse.sources.formats.table import heading_shape
from warehouse.sources.frames import differs
from warehouse.sources.infer.columns import Column, Sample
from warehouse.sources.infer.evidence.labels import repeats

_INTERVALS_IN_A_DAY = (24, 25, 48, 50, 96, 100, 144, 150, 288, 300)


def day_columns(sample: Sample) -> list[Column]:
    """The columns that hold a day's intervals: headed by times, or by one word and a count."""
    if sample.stamps["wall"].dt.hour().max():
        return []
    runs, has_header = defaultdict(list), sample.table.has_header
    for column in sample.columns:
        is_unnamed = has_header and re.fullmatch(r"column\d+", column.name)
        if column.kind in ("number", "empty") and re.search(r"\d", column.words) and not is_unnamed:
            runs[heading_shape(column.name)].append(column)
    for shape, run in runs.items():
        if not has_header and len(run) - 1 in _INTERVALS_IN_A_DAY and is_sum(run[-1], run[:-1]):
            run.pop()
        is_load = not OTHER_QUANTITY.search(shape) and any(column.kind == "number" for column in run)
        is_meters = Heading(shape).says(words.METER) and not repeats(sample)
        if len(run) in _INTERVALS_IN_A_DAY and is_load and not is_meters:
            return run
    return []


def counts_rows(column: Column) -> bool:
    """Whether it numbers the rows, or the intervals of each day."""
    steps = column.numbers.diff().drop_nulls()
    return len(steps) > 0 and (steps == 1).sum() >= 0.9 * len(steps)


def is_no_load(sample: Sample, column: Column, loads: Sequence[Column]) -> bool:
    """Whether the values show that a column of unknown heading is no further load.

    It is a flag, keeps one value all day while the load moves, or follows a load as a cost or a current does.
    """
    frame = pl.DataFrame({"day": sample.stamps["wall"].dt.date(), "own": column.numbers}).drop_nulls()
    is_daily = frame.n_unique() <= 1.1 * frame["day"].n_unique() and frame.n_unique() * 2 <= len(frame)
    return frame["own"].is_in([0.0, 1.0]).all() or is_daily or any(follows(column, load) for load in loads)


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
    """Whether a column of power or volume measures something that the columns of energy beside it do not.

    It is the only word of an export, is of another tariff, or runs only while they rest.
    """
    if column.side == "exports":
        return not column.is_production and all(other.side != "exports" for other in energies)
    tariffs = [set(words.TARIFF.findall(each.words)) for each in (column, *energies)]
    is_other_tariff = all(tariffs) and tariffs[0] not in tariffs[1:]
    return is_other_tariff or all(take_turns([column, other]) for other in energies)


def is_bill(column: Column, loads: Sequence[Column]) -> bool:
    """Whether an amount that names no unit is the money for a load of the same direction that does."""
    return column.may_be_money and any(o.unit and o.side == column.side and follows(column, o) for o in loads)


def is_too_small(column: Column) -> bool:
    """Whether values said to be in mWh or mW never reach 1 Wh or 1 W, as those meant as MWh or MW do not."""
    return bool((column.numbers.abs() < 1000).all())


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
    others = [other for other in others if other.unit not in POWER_UNITS]
    if not others:
        return False
    level = column.numbers

    def in_own_unit(other: Column) -> pl.Series:
        return other.numbers * (
            METER_UNITS[other.unit] / METER_UNITS[column.unit] if column.unit and other.unit else 1
        )

    # A meter that merely starts late has few values too, but they follow one another.
    if not column.meter_id or is_scattered(column, others):
        fuller = (other for other in others if level.count() * 2 <= other.numbers.count())
        if any(_are_close(float(level.sum()), float(in_own_unit(other).sum())) for other in fuller):
            return True
    steps = _steps(sample, column)
    rise, ups = float(steps.sum()), int((steps > 0).sum())
    if (steps < 0).sum() * 8 > ups or (ups < 8 and (level.quantile(0) or 0) <= 3 * rise):
        return False
    for other in others:
        rows = sample.in_time(level=level, used=in_own_unit(other).fill_null(0))
        rows = rows.with_columns(after=pl.col("used").cum_sum().over("series")).drop_nulls("level")
        after, shift = rows.select(pl.col("after", "used").diff().over("series").sum()).row(0)
        # A register is read at the end of its row's interval, or at the start.
        if _are_close(rise, after) or _are_close(rise, after - shift):
            return True
    return False


def is_running(sample: Sample, column: Column) -> bool | None:
    """Whether the values are a running register, or None where they leave it open.

    A register hardly ever falls, whereas a load falls about as often as it rises.
    """
    steps = _steps(sample, column)
    rises, falls = steps.filter(steps > 0), int((steps < 0).sum())
    travel = float(steps.abs().sum())
    is_far_from_zero = column.numbers.abs().sum() > 200 * travel
    if len(rises) < 3 or falls * 8 > len(rises):
        drifts = len(rises) >= 24 and abs(float(steps.sum())) > 0.2 * travel
        is_proposed = column.is_register and len(rises) > 0 and not falls
        return None if is_far_from_zero and (drifts or is_proposed) else False
    is_even, is_rare = rises.round(6).n_unique() <= 2, falls * 30 <= len(rises)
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
    step, rises, falls = pl.col("level").drop_nulls().diff(), pl.col("rises"), pl.col("falls")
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
