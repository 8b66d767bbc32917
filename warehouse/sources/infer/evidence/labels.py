"""Which columns say whose a row is, or what it measures."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import xor

from warehouse.config.units import is_unit, meter_unit_in
from warehouse.sources.infer.columns import Column, Sample
from warehouse.sources.parse.calendars import FLAGS


def repeats(sample: Sample, keys: Sequence[Column] = ()) -> float:
    """The share of rows that have the same time and keys as an earlier row."""
    hashes = reduce(xor, (key.texts.hash(key.at + 1) for key in set(keys)), sample.stamps["key"].hash())
    return 1 - hashes.n_unique() / len(hashes)


def is_flag(column: Column) -> bool:
    """Whether most cells say yes or no. One stray word is allowed, so that it is reported later."""
    texts = column.texts.drop_nulls().str.to_lowercase()
    return len(texts) > 0 and texts.is_in(FLAGS).sum() >= 0.8 * len(texts)


def is_label(sample: Sample, column: Column) -> bool:
    """Whether a column names things: in words, or in digits that are headed as ids or keep coming back."""
    if column.kind != "number" or not column.distinct.str.contains(r"^\d+$").all():
        return column.kind == "text"
    rows = len(sample.stamps)
    kinds = len(column.distinct)
    is_long = kinds * 4 <= rows and column.distinct.str.contains(r"^(0\d|\d{9})").all()
    is_steady = kinds <= max(2, rows / sample.stamps["key"].n_unique() * 2)
    # A heading such as "Meter 1" or "Building A" may just as well stand over readings.
    is_named = _proposes_meter(column) and not re.search(r" (\d+|\w)$", column.words)
    # Whatever the heading's language, readings do not hold one five-digit value for each meter throughout.
    is_code = kinds * 12 <= rows and column.distinct.str.contains(r"^\d{5}").all() and not column.is_load
    return bool(is_long or ((is_named or is_code) and is_steady))


def numbers_channels(sample: Sample, column: Column) -> bool:
    """Whether a few whole numbers tell apart all the rows of each time, as those of channels do."""
    is_few = len(column.distinct) <= 8 and column.distinct.str.contains(r"^\d+$").all()
    return is_few and not column.is_load and repeats(sample, [column]) < 0.02 < repeats(sample) / 10


def _proposes_meter(column: Column) -> bool:
    return column.says("meter") and not column.says("not_meter")


def meter_column(sample: Sample, labels: list[Column], keys: list[Column]) -> list[Column]:
    """The column that names each row's meter, if its heading says so, or its values are ids or are many."""
    ranked = sorted(labels, key=lambda c: (not _proposes_meter(c), c.says("serial"), len(c.distinct)))
    for column in ranked:
        are_ids = len(column.distinct) > 4 or column.distinct.str.contains(r"\d{4}").all()
        if (are_ids or _proposes_meter(column)) and splits(sample, column, keys):
            return [column]
    return [column for column in ranked if _names_one_meter(sample, column)][:1]


def splits(sample: Sample, column: Column, keys: Sequence[Column]) -> bool:
    """Whether it tells apart many rows that have the same time and keys."""
    return repeats(sample, [*keys, column]) < repeats(sample, keys) - 0.15


def key_columns(sample: Sample, keys: list[Column]) -> list[Column] | None:
    """The labels that tell apart the rows of one time, together with `keys`. None if no labels can."""
    added: list[Column] = []
    labels = [column for column in sample.columns if is_label(sample, column)]
    while labels and repeats(sample, keys) > 0.1:
        best = min(labels, key=lambda c: (repeats(sample, [*keys, *added, c]), len(c.distinct)))
        if repeats(sample, [*keys, *added, best]) > repeats(sample, keys + added) - 0.02:
            break
        added.append(best)
    return added if repeats(sample, keys + added) <= 0.1 else None


def _names_one_meter(sample: Sample, column: Column) -> bool:
    """Whether a column is the meter's name. One that keeps changing is a remark, and yes or no is no name."""
    is_full = column.texts.null_count() * 10 < len(column.texts)
    is_steady = (column.texts.rle().len() - 1) * 4 <= len(sample.stamps)
    is_name = column.kind == "number" or not is_flag(column)
    return _proposes_meter(column) and not column.says("serial") and is_full and is_steady and is_name


def holds_units(column: Column) -> bool:
    """Whether a column gives each row's unit. A German file's status W marks a true value, and is no unit."""
    texts = column.distinct.head(20)
    are_units = sum(map(is_unit, texts)) * 2 > len(texts) and any(map(meter_unit_in, texts))
    is_other = column.says("status") or (_proposes_meter(column) and "unit" not in column.words)
    return are_units and not is_other


def names_registers(sample: Sample, column: Column) -> bool:
    """Whether its words all name registers, which share their times or include both imports and exports."""
    if not 1 < len(column.distinct) <= 24 or column.says("status"):
        return False
    sides = {"ignore" if label.is_other_quantity else label.side for label in column.labels}
    # People go in and out too.
    is_plain = column.says("register") or not column.distinct.str.contains("(?i)^(in|out)$").all()
    has_both = {"imports", "exports"} <= sides
    if splits(sample, column, []):
        return None not in sides and (has_both or not column.says("meter"))
    return None not in sides and has_both and is_plain
