"""Finds the source that adding a file again corrects, and the settings that carry over from it."""

from warehouse.config.project import Project
from warehouse.config.sources import CalendarSource, FileSource, TableSource
from warehouse.sources.ambiguous import Settings

# What a file cannot say about itself, and so is kept when it is added again.
_REMEMBERED = (
    *("id", "station", "name", "missing", "timezone", "site_timezone", "unit", "stamp", "sheet", "encoding"),
    *("query", "commodity", "kwh_per_m3", "known_ahead"),
)
_OVERRULES = {
    "columns": {"id"},
    "issued": {"known_ahead", "lead"},
    "known_ahead": {"delay", "issued"},
    "closures": {"period", "columns", "open_only"},
    "closed": {"period", "open_only"},
    "open": {"period", "open_only"},
    "period": {"open_only"},
}


def earlier_source(project: Project, kind: str, given: Settings) -> int | None:
    """The source that this one corrects. One file may also hold several, under other columns or sheets."""
    for at, old in enumerate(getattr(project.file, kind)):
        changed = _changed(old, given)
        is_renamed = changed & {"id", "name", "station" if kind == "weather" else "id"}
        reads_other = changed & {"value", "columns", "query"}
        is_other = (
            "sheet" in changed
            or sum(map(bool, [is_renamed, reads_other, "commodity" in changed])) > 1
            or (reads_other and old.is_database and not given.keys() & {"id", "station", "name"})
        )
        if old.path == given["path"] and not is_other:
            return at
    return None


def _changed(old: FileSource, given: Settings) -> set[str]:
    held = old.model_dump(mode="json")
    return {key for key in given if held.get(key) not in ([], {}, given[key])}


def remembered(old: FileSource, given: Settings) -> Settings:
    """The old settings that still hold: a flag overrules what it cannot go with."""
    kept = {*old.ABOUT, *_REMEMBERED}
    if isinstance(old, CalendarSource | TableSource):
        kept |= {"columns", "keys", "meter", "issued"}
    for flag, overruled in _OVERRULES.items():
        if given.get(flag):
            kept -= overruled
    if _changed(old, given) & {"value", "columns", "commodity"}:
        kept.discard("unit")
    return old.model_dump(mode="json", exclude_unset=True, include=kept)
