"""Asks the user about an ambiguous file: at a terminal, or else by failing and naming the flags."""

import shlex
from collections.abc import Callable
from typing import Any

import polars as pl

from warehouse.config.sources import KINDS, listed
from warehouse.errors import MetercastError
from warehouse.progress import say
from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.formats.table import Table

Ask = Callable[[str, tuple[str, ...]], list[str]]
"""Given a question's flag and its choices, returns those chosen, or the user's own answer."""

# The settings that may have several values.
LISTS = {key for spec in KINDS.values() for key, field in spec.model_fields.items() if field.default == ()}
_OFFERED = 6


def without_dead_ends(doubt: Ambiguous, given: Settings, attempt: Callable[[Settings], object]) -> Ambiguous:
    """Takes out of a question the choices that would only lead to a refusal."""
    tried = {choice: _refusal(doubt, given, choice, attempt) for choice in doubt.choices[: 2 * _OFFERED]}
    choices = [choice for choice in doubt.choices if not tried.get(choice)]
    refusals = [refusal for refusal in tried.values() if refusal]
    if refusals and not choices and not (doubt.also or doubt.offers) and doubt.key != "columns":
        raise MetercastError(refusals[0])
    # The one answer that is left of two may be no better, so the user needs the reason.
    cause = f"{doubt.cause} But {refusals[0]}" if refusals and doubt.key == "cumulative" else doubt.cause
    return Ambiguous(cause, doubt.key, choices, doubt.also, doubt.offers)


def _refusal(
    doubt: Ambiguous, given: Settings, choice: str, attempt: Callable[[Settings], object]
) -> str | None:
    """Says why an answer cannot work, however further questions are answered. None if it can work."""
    settings = _with_answer(given, doubt.key, [choice])
    try:
        attempt(settings)
    except Ambiguous as further:
        # A question that has been answered already is a dead end.
        answers = [a for a in further.choices[:_OFFERED] if not _is_answered(settings, further.key, a)]
        if further.choices and all(_refusal(further, settings, answer, attempt) for answer in answers):
            return further.cause
    except MetercastError as error:
        return str(error)
    return None


def answered(doubt: Ambiguous, given: Settings, table: Table | None, ask: Ask | None) -> Settings:
    """The settings with the user's answer in them. The question shows some of the table's values."""
    question = "\n".join([doubt.cause, *(_samples(doubt, table) if table else ())])
    offers = {_flags(offer): offer for offer in doubt.offers[:_OFFERED]}
    if ask is not None:
        say(question)
        answers = ask(_flag(doubt.key), (*doubt.choices, *offers))
        settings = (
            given | offers[answers[0]] if answers[0] in offers else _with_answer(given, doubt.key, answers)
        )
        if settings != given:
            return settings
    flags = [*(_flag(doubt.key, choice) for choice in doubt.choices[:_OFFERED]), *offers] or [
        _flag(doubt.key)
    ]
    raise MetercastError(f"{question}\nSay which with {' or '.join([*flags, *map(_flag, doubt.also)])}.")


def _samples(doubt: Ambiguous, table: Table) -> list[str]:
    """A line of values for each column that the question names, or else for the first columns."""
    choices = [choice.rpartition("=")[2] for choice in doubt.choices]
    mentioned = f"{doubt.cause} {choices} {doubt.offers}"
    named = [at for at, name in enumerate(table.columns) if repr(name) in mentioned]
    positions = (named or list(range(len(table.columns))))[:8]
    chunk = next(table.chunks(positions), pl.DataFrame())
    lines = []
    for at in positions if len(chunk) else ():
        values = chunk[str(at)].head(5000).drop_nulls().unique(maintain_order=True).head(5)
        lines.append(
            f"  {table.columns[at][:60]!r}: {' | '.join(repr(v[:40])[1:-1] for v in values) or 'empty'}"
        )
    return lines


def _is_answered(given: Settings, key: str, choice: str) -> bool:
    return choice.partition("=")[0] in given.get(key, {}) if key == "units" else key in given


def _with_answer(given: Settings, key: str, answers: list[str]) -> Settings:
    value: Any = answers if key in LISTS else answers[0]
    if key in ("columns", "units"):
        pairs = (answer if "=" in answer else f"temperature={answer}" for answer in answers)
        value = given.get(key, {}) | dict(pair.split("=", 1) for pair in pairs)
    return given | {key: value == "true" if key == "cumulative" else value}


def _flags(settings: Settings) -> str:
    """The flags that give these settings."""
    flags = []
    for key, value in settings.items():
        values = (
            [f"{name}={column}" for name, column in value.items()]
            if isinstance(value, dict)
            else listed(value)
        )
        flags += [_flag(key, None if each is True else each) for each in values]
    return " ".join(flags)


def _flag(key: str, choice: str | None = None) -> str:
    name = {"columns": "column", "keys": "key"}.get(key, key).replace("_", "-")
    if key == "cumulative" and choice:
        return f"--{name}" if choice == "true" else f"--no-{name}"
    return f"--{name} {shlex.quote(choice)}" if choice else f"--{name}"
