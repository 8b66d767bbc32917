"""Finds SQL that reads the clock, random numbers, a file or runner output, and refuses it in a feature."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from sqlglot.tokens import Token, TokenType

from warehouse.errors import MetercastError
from warehouse.store.graph.node import Node, with_ancestors
from warehouse.store.graph.tokens import file_paths, tokenize

_VOLATILE_WORDS = re.compile(r"current_(date|time|timestamp)|localtime(stamp)?|tablesample")
_VOLATILE_CALLS = re.compile(
    r"now|today|ago|random|uuid(v[47])?|gen_random_uuid|nextval|currval|getenv|getvariable"
    r"|transaction_timestamp|txid_current|get_current_\w+|current_\w+"
)
_READERS = re.compile(r"read_\w+|\w+_scan|parquet_\w+|sniff_csv|glob|query|query_table|duckdb_\w+|pragma_\w+")


def check_purity(features: Iterable[Node]) -> None:
    for node in with_ancestors(features):
        definition = node.definition
        for source in definition.sources:
            if not source.startswith("raw."):
                raise MetercastError(
                    f"{definition.path} reads {source}, which runners write with hindsight, and a feature "
                    "depends on it. Build features from readings, weather and calendars."
                )
        faults = list(_faults(definition.sql))
        if faults:
            token, fault = faults[0]
            raise MetercastError(f"{definition.place(token.line)}: {token.text} {fault}")


@lru_cache(maxsize=512)
def is_impure(sql: str) -> bool:
    return any(_faults(sql))


def _faults(sql: str) -> Iterator[tuple[Token, str]]:
    found = tokenize(sql)
    paths = {path.start for path in file_paths(sql)}
    for before, token, after in zip(found, found[1:], [*found[2:], found[0]], strict=False):
        fault = _fault(before, token, after, is_path=token.start in paths)
        if fault:
            yield token, fault


def _fault(before: Token, token: Token, after: Token, *, is_path: bool) -> str | None:
    word = token.text.lower()
    is_quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)
    is_call = after.token_type == TokenType.L_PAREN and token.token_type != TokenType.STRING
    is_table = (
        before.token_type in (TokenType.FROM, TokenType.JOIN)
        and is_quoted
        and re.search(r"\.[a-z]\w*$", word)
    )
    if is_path or is_table or (is_call and _READERS.fullmatch(word)):
        return (
            "reads data that has no known_at, so a feature could see the future through it. "
            "Load the file with `metercast add table`, or put it in seeds/ if it never changes with time."
        )
    is_sample = word == "sample" and before.token_type == TokenType.USING
    if (is_call and _VOLATILE_CALLS.fullmatch(word)) or (
        not is_quoted and (_VOLATILE_WORDS.fullmatch(word) or is_sample)
    ):
        return (
            "is volatile: it differs from run to run, so a live forecast would differ from its backtest. "
            "Use the row's own origin or ts."
        )
    return None
