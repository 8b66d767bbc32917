"""Infers what a calendar means: days that are closed, the days of a named period, or numbers known ahead."""

import re

from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells import words
from warehouse.sources.cells.headings import sql_name
from warehouse.sources.infer.columns import Column, Sample, Settings, names_of
from warehouse.sources.infer.evidence.days import holds_day_types, names_holidays, suggests_period
from warehouse.sources.infer.evidence.labels import is_flag

_NOT_A_PLAN = re.compile(
    r"^(year|month|week|weekday|day|days|id|no|nr|row|index|duration|unnamed.*|column1)$"
)


def infer_calendar(sample: Sample, given: Settings) -> Settings:
    """Adds a calendar's meaning to the `given` settings, where `closures` says that its days are closed."""
    told = {word.lower() for word in (*given.get("closed_when", ()), *given.get("open_when", ()))}
    if not given.keys() & {"closed", "open", "period", "closures", "open_only"}:
        given = _flag(sample, given, told) | given
    if flag := sample.named(given.get("closed") or given.get("open")):
        given = given | _day_types(sample, flag[0], given, told)
    elif not given.keys() & {"columns", "period", "closures", "open_only"}:
        _check_lists_closures(sample)
    return {key: value for key, value in given.items() if key != "closures"}


def _flag(sample: Sample, given: Settings, told: set[str]) -> Settings:
    """The column that says of each day whether it is closed, if any. `told` are the user's words for that."""
    plans = sample.values(given)
    columns = [column for column in sample.columns if column not in plans]
    flags = [column for column in columns if is_flag(column)]
    closing = [c for c in columns if c.says(words.CLOSED) and (c in flags or names_holidays(c))]
    spelt = told or {*words.SAYS_CLOSED, *words.SAYS_OPEN}
    spelling = [c for c in (columns if told else flags) if spelt & set(c.distinct.str.to_lowercase())]
    closing += [column for column in spelling if column not in closing]
    closing = [column for column in closing if "clos" in column.words] or closing
    opening = [column for column in flags if column.says(words.OPEN)]
    if len(proposed := closing or opening) == 1:
        return {"closed" if closing else "open": proposed[0].name}
    if plans:
        return {}
    if undecided := proposed or [c for c in flags if c.kind == "text" or not sample.table.has_header]:
        cause = f"{sample.table.name}: does {undecided[0].name!r} mark closed days, or open ones?"
        raise Ambiguous(cause, "closed", names_of(undecided), also=("open",))
    return next(({"closed": c.name} for c in columns if holds_day_types(sample, c)), {})


def _day_types(sample: Sample, column: Column, given: Settings, told: set[str]) -> Settings:
    """Sorts a column's words into closed and open. The user names one kind, and the rest are the other."""
    unknown = [word for word in column.distinct.sort() if word.lower() not in words.FLAGS | told]
    is_names = len(unknown) == len(column.distinct) and column.texts.null_count() and "closed" in given
    if not unknown or (not told and (is_names or is_flag(column))):
        return {}
    if not told:
        cause = f"{sample.table.name} gives types of day in {column.name!r}. Which of them mean closed?"
        raise Ambiguous(cause, "closed_when", tuple(unknown), also=("open_when",))
    rest = "open_when" if "closed_when" in given else "closed_when"
    return {rest: [*given.get(rest, ()), *unknown]}


def _check_lists_closures(sample: Sample) -> None:
    """A list of days is taken as closures only if nothing in it suggests a term, an exam period or a plan."""
    table = sample.table
    if plans := [c for c in sample.columns if c.kind == "number" and not _NOT_A_PLAN.match(c.words)]:
        cause = f"{table.name} holds numbers, and they count as known ahead only where you name them."
        choices = tuple(f"{sql_name(column.name) or 'plan'}={column.name}" for column in plans)
        raise Ambiguous(cause, "columns", choices, also=("closures",))
    if suggests_period(sample):
        cause = (
            f"{table.name} does not say whether its days are a period that closes nothing, "
            "terms outside which the building is closed, or closures."
        )
        raise Ambiguous(cause, "period", (sql_name(table.stem) or "period",), also=("open_only", "closures"))
