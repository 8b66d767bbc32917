"""Turns a rendered file into a definition: its config checked, its parents found."""

import re
from collections.abc import Collection
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError
from sqlglot.errors import TokenError
from sqlglot.tokens import TokenType

from warehouse.config.section import Duration, Section
from warehouse.config.sources import listed
from warehouse.errors import MetercastError, suggest
from warehouse.store.graph import tokens
from warehouse.store.graph.node import Definition
from warehouse.store.graph.render import Rendered


class Config(Section):
    materialized: Literal["table", "view"] = "table"
    enabled: bool = True
    lookback: Duration | None = None
    lookahead: Duration = timedelta(0)
    tags: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    recipe: str | None = None
    estimates_load: bool = False
    severity: Annotated[Literal["error", "warn"], BeforeValidator(lambda text: str(text).lower())] = "error"
    description: str = ""
    contract: dict[Literal["enforced"], bool] = Field(default_factory=dict)
    meta: dict[str, Any] = Field(default_factory=dict)


def define(
    name: str, path: str, layer: str, rendered: Rendered, models: Collection[str]
) -> Definition | None:
    """Makes the definition of a rendered file, or None if its config switches it off."""
    config = _config(rendered, path)
    if not config.enabled:
        return None
    sql = _one_statement(rendered, path)
    found = tokens.references(sql)
    bare = tokens.bare_tables(sql, models)
    return Definition(
        name=name,
        path=path,
        layer=layer,
        sql=sql,
        lines=rendered.lines,
        sql_hash=tokens.sql_hash(sql),
        refs=tuple(sorted({ref.name for ref in found if _is_model(sql, ref, models)} | bare)),
        bare_refs=tuple(sorted(bare)),
        sources=tuple(sorted({ref.key for ref in found} & set(rendered.sources))),
        materialized="test" if layer == "tests" else config.materialized,
        lookback=None if config.lookback is None else int(config.lookback.total_seconds()),
        lookahead=int(config.lookahead.total_seconds()),
        **config.model_dump(include={"tags", "recipe", "estimates_load", "severity"}),
        is_contract=config.contract.get("enforced", False),
        places=tokens.places(sql),
        description=config.description or _opening_comment(sql),
    )


def _is_model(sql: str, reference: tokens.Reference, models: Collection[str]) -> bool:
    """Whether `main.NAME` is a SQL model, and not a column of a CTE named main. ref() always quotes it."""
    return reference.schema == tokens.MODELS and (reference.name in models or sql[reference.stop - 1] == '"')


def _config(rendered: Rendered, path: str) -> Config:
    for key in rendered.config.keys() - Config.model_fields.keys():
        raise MetercastError(f"{path}: config() has no setting {key}. {suggest(key, Config.model_fields)}")
    try:
        return Config(**rendered.config)
    except ValidationError as error:
        fault = error.errors()[0]
        raise MetercastError(f"{path}: config({fault['loc'][0]}=...): {fault['msg']}.") from None


def _one_statement(rendered: Rendered, path: str) -> str:
    try:
        found = tokens.tokenize(rendered.sql)
    except TokenError:
        raise MetercastError(f"{path}: a quote or a comment is opened and never closed.") from None
    if not found:
        raise MetercastError(f"{path} holds no SQL. Write one SELECT, or delete the file.")
    depth = 0
    for token in found:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        place = f"{path} line {rendered.lines[min(token.line, len(rendered.lines)) - 1]}"
        if depth < 0:
            raise MetercastError(f"{place}: this ) closes nothing.")
        if token.token_type == TokenType.SEMICOLON:
            if token is not found[-1]:
                raise MetercastError(f"{place}: a SQL model is one SELECT. Remove all after the semicolon.")
            return rendered.sql[: token.start]
    return rendered.sql


def _opening_comment(sql: str) -> str:
    opening = re.match(r"\s*((?:--.*\n)*)", sql)
    return " ".join(line.lstrip("- ").strip() for line in opening[1].splitlines()) if opening else ""
