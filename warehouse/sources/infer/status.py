"""Infers which rows a status column marks as no measurements, or as zero."""

from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.words import pattern
from warehouse.sources.infer.columns import Column, Sample, names_of

# A building system that says "ok" today will say one of these when its meter fails.
_USUAL_FAULTS = ("down", "fault", "stale", "disabled", "invalid", "bad")


def infer_status(sample: Sample, settings: Settings) -> Settings:
    """The settings `status`, `skip` and `zero`. It asks about an unknown status whose rows do not move."""
    values = sample.values(settings)
    taken = values + sample.named([settings[key] for key in ("meter", "direction") if key in settings])
    columns = [c for c in sample.columns if (c.kind == "text" or c.says("status")) and c not in taken]
    columns = sample.named(settings.get("status")) or [c for c in columns if len(c.distinct) <= 20]
    each = {column: _words(sample.table.name, column, values[0], settings) for column in columns}
    found = [column for column in columns if each[column]]
    alarming = [column for column in found if each[column].get("skip") != _USUAL_FAULTS]
    if len(alarming) > 1:
        cause = f"{sample.table.name} marks faulty rows in several columns, and a source follows one."
        raise Ambiguous(cause, "status", names_of(alarming))
    chosen = alarming or (found if len(found) == 1 else [])
    return {"status": chosen[0].name, **each[chosen[0]]} if chosen else {}


def _words(file: str, column: Column, value: Column, settings: Settings) -> Settings:
    zero = [label.name for label in column.labels if label.says("no_use") and "commodity" in settings]
    skip = [label.name for label in column.labels if label.name in settings.get("skip", ())]
    if column.says("status") or any(label.says("sound") for label in column.labels):
        skip += [t.name for t in column.labels if t.says("faulty") and not pattern("sound").match(t.words)]
        skip += _USUAL_FAULTS if any(label.words in ("ok", "good") for label in column.labels) else ()
    unknown = [t.name for t in column.labels if t.name not in skip + zero and not t.says("sound")]
    for name in unknown if column.says("status") and "status" not in settings else ():
        marked = value.numbers.filter(column.texts == name).drop_nulls()
        if 3 <= len(marked) < len(column.texts) / 2 and marked.n_unique() == 1 and len(value.distinct) > 3:
            cause = f"{file}: are the rows whose {column.name!r} is {name!r} faulty? All read {marked[0]:g}."
            raise Ambiguous(cause, "skip", [name], offers=[{"status": column.name}])
    return {key: tuple(dict.fromkeys(words)) for key, words in (("skip", skip), ("zero", zero)) if words}
