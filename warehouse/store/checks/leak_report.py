"""Writes the message for a leak: the row that differed, the line most likely at fault, and the fix.

The rebuild has already proved the leak. The line is only a guess from the SQL's text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlglot.tokens import Token, TokenType

from warehouse.printing import plain
from warehouse.store.build.differences import Mismatch
from warehouse.store.facts import SOURCES, Grid
from warehouse.store.graph.node import Node, with_ancestors
from warehouse.store.graph.tokens import tokenize

_AGGREGATE = re.compile("avg|mean|max|min|sum|count|median|stddev|stddev_samp|quantile_cont", re.I)
_SUSPECTS = (
    (r"\blead \(", "lead() reads a later row. Use lag(), unless it is over the calendar"),
    (r"\bfill \(", "fill() interpolates from later rows. Use load_filled"),
    (r"\bfollowing\b", "This window frame takes in later rows. End it at the current row, or before"),
    (r"\blag \( [^()]*, - ", "A negative lag reads a later row"),
    (r"\border by [\w. ]+ desc\b", "In descending order, the preceding rows are the later ones"),
    (
        r"\bover \( (partition by (?:(?!order by)[^()]|\([^()]*\))*)?\)",
        "A window with no ORDER BY covers the future too. Order it by ts, with a frame that "
        "ends at the current row",
    ),
    (
        r"\bload_interpolated\b",
        "A bridged value is known only when its gap closes. Until then use load_filled",
    ),
    (r"\braw \. weather\b", "Weather is known at its known_at, not its ts. Join on known_at <= origin"),
    (r"\bas_of\b", "as_of moves from build to build. Use the row's own origin"),
)


@dataclass(frozen=True)
class Leak:
    node: Node
    mismatch: Mismatch
    cutoff: datetime
    perturbed: bool
    grid: Grid


def describe_leak(leak: Leak) -> str:
    mismatch = leak.mismatch
    row = ", ".join(f"{key} {plain(value)}" for key, value in mismatch.keys.items())
    if mismatch.column is None:
        what = "a row"
        full, rebuilt = ("present" if value else "missing" for value in (mismatch.first, mismatch.second))
    else:
        what = f"column {mismatch.column}"
        full, rebuilt = _values(mismatch)
    other = "with later facts changed" if leak.perturbed else "as known at the origin"
    node, line, advice = _likely_line(leak)
    text = node.definition.sql.split("\n")[line - 1].strip()
    return (
        f"{leak.node.definition.path}: {what} looks ahead, so a live forecast would "
        "differ from its backtest.\n"
        f"  origin: {plain(leak.cutoff)}\n  row: {row}\n  in the full build: {full}\n  {other}: {rebuilt}\n"
        f"  likely cause, {node.definition.place(line)}: {text}\n  To fix it: {advice}."
    )


def _values(mismatch: Mismatch) -> tuple[str, str]:
    first = mismatch.first
    second = mismatch.second
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        at = next(n for n, pair in enumerate(zip(first, second, strict=True)) if pair[0] != pair[1])
        return f"{_shown(first[at])} at element {at + 1}", _shown(second[at])
    return _shown(first), _shown(second)


def _shown(value: object) -> str:
    return "NULL" if value is None else f"{value:.9g}" if isinstance(value, float) else str(plain(value))[:80]


def _likely_line(leak: Leak) -> tuple[Node, int, str]:
    own_line = _line_of_column(leak.node, leak.mismatch.column)
    # Shipped series are sound and full of look-alikes, so the search stops at them.
    upstream = [node for node in with_ancestors(leak.node.parents) if not node.definition.is_trusted]
    for node in (leak.node, *reversed(upstream)):
        near = _line_of_column(node, leak.mismatch.column)
        suspects = list(_suspects(tokenize(node.definition.sql)))
        if suspects:
            # An expression ends at its alias, so the nearest suspect at or before that line is likeliest.
            line, advice = min(suspects, key=lambda found: (found[0] > near, abs(found[0] - near)))
            return node, line, advice
    if len(leak.mismatch.keys) == 1:
        return (
            leak.node,
            own_line,
            "A row keyed by meter_id alone must never change. Key the row by origin",
        )
    for key in sorted(set(leak.node.definition.sources) - SOURCES.keys()):
        advice = (
            f"A row of {key} is known at its known_at, so join on known_at <= origin. If its rows are plans, "
            "set known_ahead or issued for it under [[tables]]"
        )
        return leak.node, own_line, advice
    if "origin" in leak.mismatch.keys:
        advice = (
            "Use only what is known at the origin. A load is known at its known_at: select known_at as origin"
        )
        return leak.node, own_line, advice
    advice = (
        "A row keyed by ts is due at the earliest origin that forecasts it, so it must lag the load by at "
        f"least {leak.grid.steps} intervals, plus any wait for readings. For anything newer, key it by origin"
    )
    return leak.node, own_line, advice


def _suspects(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    words = ["'text'" if token.token_type == TokenType.STRING else token.text.lower() for token in tokens]
    lines = [token.line for token, word in zip(tokens, words, strict=True) for _ in range(len(word) + 1)]
    text = " ".join(words)
    found = [(lines[m.start()], advice) for pattern, advice in _SUSPECTS for m in re.finditer(pattern, text)]
    yield from found
    if not found and " over " not in text:
        advice = "A total over a whole day, month or history takes in later values. Use a trailing window"
        yield from ((token.line, advice) for token in tokens if _AGGREGATE.fullmatch(token.text))


def _line_of_column(node: Node, column: str | None) -> int:
    """Finds the line on which the column is first given its name, or else that of the final SELECT."""
    tokens = tokenize(node.definition.sql)
    named = [n for n, token in enumerate(tokens) if token.text.lower() == (column or "").lower()]
    aliased = [n for n in named if tokens[n - 1].token_type == TokenType.ALIAS]
    selects = [n for n, token in enumerate(tokens) if token.token_type == TokenType.SELECT]
    return tokens[(aliased or named[-1:] or selects[-1:] or [0])[0]].line
