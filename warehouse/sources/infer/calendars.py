"""Infers what a calendar means: days that are closed, the days of a named period, or numbers known ahead."""

from datetime import timedelta

import polars as pl

from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.headings import Heading, sql_name
from warehouse.sources.cells.words import listed, pattern, plain
from warehouse.sources.infer.columns import Column, Sample, best, names_of
from warehouse.sources.infer.evidence.labels import is_flag
from warehouse.sources.parse.calendars import FLAGS, OPEN_END_YEAR


def infer_calendar(sample: Sample, given: Settings) -> Settings:
    """Adds a calendar's meaning to the `given` settings, where `closures` says that its days are closed."""
    told = {word.lower() for word in (*given.get("closed_when", ()), *given.get("open_when", ()))}
    texts = [column for column in sample.columns if column.kind == "text"]
    titles = [c for c in texts if any(plain(word) in label.words for word in told for label in c.labels)]
    is_events = given["end"] or not any(told & set(c.distinct.str.to_lowercase()) for c in titles)
    if titles and is_events and ("closed_when" in given or "open_only" in given) and "closed" not in given:
        return {"title": titles[0].name} | given
    if not given.keys() & {"closed", "open", "period", "closures", "open_only"}:
        given = _flag(sample, given, told) | given
    flag = sample.named(given.get("closed") or given.get("open"))
    if flag:
        given = given | _day_types(sample, flag[0], given, told)
    elif not given.keys() & {"columns", "period", "closures", "open_only"}:
        _check_lists_closures(sample, [label for column in texts for label in column.labels])
    return {key: value for key, value in given.items() if key != "closures"}


def _flag(sample: Sample, given: Settings, told: set[str]) -> Settings:
    """The column that says of each day whether it is closed, if any. `told` are the user's words for that."""
    plans = sample.values(given)
    columns = [column for column in sample.columns if column not in plans]
    flags = [column for column in columns if is_flag(column)]
    # A column that names the holidays is blank on most days.
    sparse = [c for c in columns if c.kind == "text" and c.texts.null_count() * 2 > len(c.texts)]
    spelt = told or set(listed("closed_day", "open_day"))
    spelling = [c for c in (columns if told else flags) if spelt & set(c.distinct.str.to_lowercase())]
    closing = [c for c in columns if c in spelling or (c in flags + sparse and c.says("closed", "holiday"))]
    proposed = best(closing, lambda column: column.says("closed")) or [c for c in flags if c.says("open")]
    if len(proposed) == 1:
        return {"closed" if closing else "open": proposed[0].name}
    undecided = proposed or [c for c in flags if c.kind == "text" or not sample.table.has_header]
    if undecided and not plans:
        cause = f"{sample.table.name}: does {undecided[0].name!r} mark closed days, or open ones?"
        raise Ambiguous(cause, "closed", names_of(undecided), offers=[{"open": c.name} for c in undecided])
    return next(({"closed": c.name} for c in columns if not plans and _holds_day_types(sample, c)), {})


def _holds_day_types(sample: Sample, column: Column) -> bool:
    """Whether a few words keep coming back, in a table that lists open days as well as closed ones."""
    days = sample.stamps["wall"]
    if column.kind != "text" or not 1 < len(column.distinct) <= len(days) / 3:
        return False
    is_every_day = len(days) >= 28 and days.sort().diff().max() == timedelta(days=1)
    is_unclear = _lists_most_days(sample, 14) and not all(t.says("closed", "holiday") for t in column.labels)
    says_open = any(pattern("open").match(label.words) for label in column.labels)
    return is_every_day or is_unclear or (says_open and _range_days(sample).max() == 1)


def _day_types(sample: Sample, column: Column, given: Settings, told: set[str]) -> Settings:
    """Sorts a column's words into closed and open. The user names one kind, and the rest are the other."""
    unknown = [word for word in column.distinct.sort() if word.lower() not in FLAGS | told]
    is_names = len(unknown) == len(column.distinct) and column.texts.null_count() and "closed" in given
    if not unknown or (not told and (is_names or is_flag(column))):
        return {}
    if not told:
        cause = f"{sample.table.name} gives types of day in {column.name!r}. Which of them mean closed?"
        raise Ambiguous(cause, "closed_when", tuple(unknown), also=("open_when",))
    rest = "open_when" if "closed_when" in given else "closed_when"
    return {rest: [*given.get(rest, ()), *unknown]}


def _check_lists_closures(sample: Sample, labels: list[Heading]) -> None:
    """A list of days is taken as closures only if nothing in it suggests a term, an exam period or a plan."""
    table = sample.table
    plans = [
        column for column in sample.columns if column.kind == "number" and not column.says_only("not_a_plan")
    ]
    if plans:
        cause = f"{table.name} holds numbers, and they count as known ahead only where you name them."
        choices = [f"{sql_name(column.name) or 'plan'}={column.name}" for column in plans]
        raise Ambiguous(cause, "columns", choices, offers=[{"closures": True}])
    titles = [Heading(text) for text in (table.stem, *table.columns, *map(" ".join, table.titles))]
    closing = [label for label in labels if label.says("closed", "holiday") and "shutdown" not in label.words]
    if any(t.says("closed", "holiday") and not t.says("period") for t in titles) or (
        labels and closing == labels
    ):
        return
    says_period = any(name.says("period") and name not in closing for name in titles + labels)
    is_long = (_range_days(sample).quantile(0.5) or 0) > (2 if labels else 21) or _lists_most_days(sample, 42)
    if says_period or (is_long and not closing):
        cause = (
            f"{table.name} does not say whether its days are a period that closes nothing, "
            "terms outside which the building is closed, or closures."
        )
        words = sorted(
            {word for label in closing for word in pattern("closed", "holiday").findall(label.words)}
        )
        offers: list[Settings] = [
            {"open_only": True},
            {"closures": True},
            *[{"closed_when": words}] * bool(words),
        ]
        also = ("closed_when",) if len(labels) > 1 and not words else ()
        raise Ambiguous(cause, "period", [sql_name(table.stem) or "period"], also, offers)


def _lists_most_days(sample: Sample, least: int) -> bool:
    """Whether it has a row for at least so many days, and leaves out little more than the weekends."""
    days = sample.stamps["wall"].dt.date().cast(pl.Int32).unique().sort()
    return len(days) >= max(least, 0.6 * (days[-1] - days[0]))


def _range_days(sample: Sample) -> pl.Series:
    """How many days each row of a calendar covers, for the rows that have an end."""
    rows = sample.stamps.with_columns(pl.col("last").fill_null(pl.col("wall")))
    rows = rows.filter(pl.col("last").dt.year() < OPEN_END_YEAR)
    return (rows["last"] - rows["wall"]).dt.total_days() + 1
