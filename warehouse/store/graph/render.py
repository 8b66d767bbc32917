"""Renders a file's Jinja, as dbt would, and traces each line of the SQL to the line that made it."""

import os
import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from warehouse.database import identifier, literal
from warehouse.errors import MetercastError, suggest
from warehouse.store.facts import SOURCES
from warehouse.store.graph.files import SqlFile

_MARK = re.compile("\0(\\d+)\0")
_REQUIRED = object()
_TEST_BLOCK = re.compile(r"(\{%[-+]?\s*)(?:test\s+(\w+)|endtest\b)")
_RELATION = re.compile(r"\s*(ref|source)\s*\(.*\)\s*")
_COMPILED: dict[tuple[str, str, str], CodeType] = {}
"""Compiling is most of the rendering, and a notebook builds the same SQL many times."""


@dataclass(frozen=True)
class Rendered:
    sql: str
    lines: tuple[int, ...]
    config: dict[str, Any]
    sources: Sequence[str]
    """Every source that the SQL could name."""


class _MarkLines(Extension):
    """Starts each line of a model's own text with its number. A macro's lines count as its caller's."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data" and stream.name == "model":
                first, *rest = token.value.split("\n")
                marked = (f"\n\0{token.lineno + n}\0{line}" for n, line in enumerate(rest, 1))
                yield Token(token.lineno, "data", first + "".join(marked))
            else:
                yield token


class Renderer:
    def __init__(
        self, macro_files: Sequence[SqlFile], variables: Mapping[str, Any], tables: Sequence[str]
    ) -> None:
        self._files = macro_files
        self._variables = variables
        self._tables = tables
        self._environment: Mapping[str, Any] = os.environ
        self._sources = [*(f"raw.{name}" for name in tables), *SOURCES]
        self._config: dict[str, Any] = {}
        self._macros: dict[str, Any] = {}
        self._jinja = jinja2.Environment(
            undefined=jinja2.StrictUndefined, extensions=[_MarkLines, "jinja2.ext.do"]
        )
        self._jinja.filters.update(text=literal, name=identifier, suffixed=_suffixed)
        self._jinja.globals.update(
            ref=_ref, source=self._source, var=self._var, env_var=self._env_var, config=self._configure
        )
        texts = {file: _TEST_BLOCK.sub(_as_macro, file.text()) for file in macro_files}
        # Calls go through `_macros`, so that a macro can use one from a file that is read later.
        for name in re.findall(r"\{%[-+]?\s*macro\s+(\w+)", "".join(texts.values())):
            self._jinja.globals[name] = lambda *args, _name=name, **kw: self._macros[_name](*args, **kw)
        for file, text in texts.items():
            try:
                self._macros.update(vars(self._compile(text, "macros", file.label).module))
            except jinja2.TemplateError as error:
                raise _located(error, file.label) from None

    def render(self, text: str, label: str, **names: Any) -> Rendered:
        self._config = {}
        try:
            marked = self._compile(text, "model", label).render(names)
        except Exception as error:  # A template can raise anything that Python can.
            raise _located(error, label) from None
        lines = []
        current = 1
        for line in marked.split("\n"):
            mark = _MARK.match(line)
            if mark:
                current = int(mark[1])
            lines.append(current)
        return Rendered(_MARK.sub("", marked), tuple(lines), self._config, self._sources)

    def render_test(
        self,
        label: str,
        kind: str,
        model: str,
        column: str | None,
        where: str | None,
        arguments: Mapping[str, Any],
    ) -> Rendered:
        """Calls the macro test_KIND. An argument may be a ref() or a source(), or hold Jinja."""
        if f"test_{kind}" not in self._macros:
            kinds = [name.removeprefix("test_") for name in self._macros if name.startswith("test_")]
            raise MetercastError(f"{label}: there is no test {kind}. {suggest(kind, kinds)}")
        macro = self._macros[f"test_{kind}"]
        rows = f"(select * from {model} where {self._expand(where, label)})" if where else model
        leading = [rows, column] if column or "column_name" in macro.arguments else [rows]
        named = {key: self._expand(value, label) for key, value in arguments.items()}
        return self.render("{{ macro(*leading, **named) }}", label, macro=macro, leading=leading, named=named)

    def overriding(
        self, variables: Mapping[str, Any], environment: Mapping[str, Any], macros: Mapping[str, Any]
    ) -> "Renderer":
        """A renderer with other values for some variables, and with some macros replaced by their results."""
        if not (variables or environment or macros):
            return self
        other = Renderer(self._files, {**self._variables, **variables}, self._tables)
        other._environment = {**os.environ, **environment}
        other._jinja.globals.update(
            {name: lambda *_, _is=result, **__: _is for name, result in macros.items()}
        )
        return other

    def _expand(self, value: Any, label: str) -> Any:
        if not isinstance(value, str) or not ("{{" in value or _RELATION.fullmatch(value)):
            return value
        return self.render(value if "{{" in value else f"{{{{ {value} }}}}", label).sql

    def _compile(self, text: str, kind: str, label: str) -> jinja2.Template:
        key = (text, kind, label)
        if key not in _COMPILED:
            _COMPILED[key] = self._jinja.compile(text, name=kind, filename=label)
        return jinja2.Template.from_code(self._jinja, _COMPILED[key], self._jinja.make_globals(None))

    def _var(self, name: str, default: Any = _REQUIRED) -> Any:
        if name in self._variables:
            return self._variables[name]
        if default is _REQUIRED:
            raise ValueError(f"var {name} is not set in [vars] or --vars. {suggest(name, self._variables)}")
        return default

    def _env_var(self, name: str, default: Any = _REQUIRED) -> Any:
        if name.startswith("DBT_ENV_SECRET"):
            raise ValueError(f"{name} is a secret, and rendered SQL is stored and shown")
        if default is _REQUIRED and name not in self._environment:
            raise ValueError(
                f"the environment variable {name} is not set. Set it, or give env_var() a default"
            )
        return self._environment.get(name, default)

    def _source(self, *names: str) -> str:
        """Names the table for `source('raw', 'readings')`, as in dbt, or for `source('readings')`."""
        wanted = ".".join(names).lower()
        for key in self._sources:
            if wanted in (key, key.partition(".")[2]):
                return key
        raise ValueError(f"there is no source {wanted}. {suggest(wanted, self._sources)}")

    def _configure(self, **settings: Any) -> str:
        self._config.update(settings)
        return ""


def _as_macro(tag: re.Match[str]) -> str:
    """Rewrites a tag of dbt's {% test NAME(...) %} block as one of the macro test_NAME."""
    return tag[1] + (f"macro test_{tag[2]}" if tag[2] else "endmacro")


def _suffixed(names: Sequence[str], *endings: str) -> list[str]:
    return [name + ending for name in names for ending in endings]


def _ref(name: str) -> str:
    if not re.fullmatch(r"\w+", name):
        raise ValueError(f"ref() takes a SQL model's name, not {name!r}")
    return f'main."{name.lower()}"'


def _located(error: Exception, label: str) -> MetercastError:
    frames = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == label]
    line = frames[-1] if frames else None
    if isinstance(error, jinja2.TemplateSyntaxError):
        line = error.lineno
    message = error.message if isinstance(error, jinja2.TemplateError) else error
    return MetercastError(f"{label}{f' line {line}' if line else ''}: {message}")
