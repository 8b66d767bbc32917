"""Reads the dbt-style YAML files beside the SQL models: descriptions, config, data tests and unit tests."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, ValidationError, model_validator

from warehouse.config.section import Section
from warehouse.errors import MetercastError, suggest
from warehouse.store.graph.files import SqlFile
from warehouse.store.graph.node import digest


class Entry(Section):
    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        unknown = given.keys() - cls.model_fields.keys()
        if unknown:
            key = min(unknown, key=str)
            owner = given.get("name", "it")
            raise ValueError(f"{owner} has an unknown key {key}. {suggest(str(key), cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}


class Named(Entry):
    name: str
    description: str = ""
    meta: dict[str, Any] = Field(default_factory=dict)
    """The user's own notes, which mean nothing to metercast."""


class DataTest(Entry):
    """A call of the macro `test_KIND(model, column_name, **arguments)`."""

    kind: str
    name: str = ""
    column_name: str | None = None
    where: str | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    config: dict[str, Any] = Field(default_factory=dict)


class Tested(Named):
    tests: list[str | dict[str, Any]] = Field(default_factory=list)
    data_tests: list[str | dict[str, Any]] = Field(default_factory=list)

    def declared_tests(self, column: str | None) -> Iterator[DataTest]:
        for test in (*self.tests, *self.data_tests):
            [(kind, given)] = [(test, None)] if isinstance(test, str) else test.items()
            arguments = dict(given or {})
            arguments |= arguments.pop("arguments", {})
            config = dict(arguments.pop("config", {}))
            config |= {key: arguments.pop(key) for key in _TEST_CONFIG if key in arguments}
            yield DataTest(
                kind=kind.rpartition(".")[2],
                name=arguments.pop("name", ""),
                column_name=arguments.pop("column_name", column),
                where=config.pop("where", None),
                arguments=arguments,
                config=config,
            )


_TEST_CONFIG = ("severity", "where", "enabled", "tags", "description")


class Column(Tested):
    data_type: str | None = None


class TableProperties(Tested):
    """What a YAML file says of a source's table."""

    columns: list[Column] = Field(default_factory=list)

    @property
    def descriptions(self) -> dict[str, str]:
        return {column.name: column.description for column in self.columns if column.description}

    def all_tests(self, *, is_contract: bool = False) -> Iterator[tuple[str, DataTest]]:
        """Yields each test with its name. A column's data_type is a test that warns, unless in a contract."""
        tests = list(self.declared_tests(None))
        for column in self.columns:
            tests += column.declared_tests(column.name)
            if column.data_type:
                typed = {"data_type": column.data_type}
                config = {"severity": "error" if is_contract else "warn"}
                tests += [DataTest(kind="data_type", column_name=column.name, arguments=typed, config=config)]
        for test in tests:
            varies = test.arguments | ({"where": test.where} if test.where else {})
            parts = [test.kind, self.name, test.column_name, digest(varies)[:4] if varies else None]
            yield re.sub(r"\W", "_", test.name or "_".join(filter(None, parts))).lower(), test


class ModelProperties(TableProperties):
    """What a YAML file says of a SQL model or a seed."""

    config: dict[str, Any] = Field(default_factory=dict)


class Source(Named):
    tables: list[TableProperties] = Field(default_factory=list)


class Rows(Entry):
    format: Literal["dict", "csv", "sql"] = "dict"
    rows: list[dict[str, Any]] | str = Field(default_factory=list)
    fixture: str | None = None

    @model_validator(mode="after")
    def _rows_fit_the_format(self) -> "Rows":
        if (self.format == "dict") == (isinstance(self.rows, str) or bool(self.fixture)):
            raise ValueError("rows is a list, or with format csv or sql it is text or a fixture.")
        return self


class Given(Rows):
    input: str


class Overrides(Entry):
    vars: dict[str, Any] = Field(default_factory=dict)
    env_vars: dict[str, Any] = Field(default_factory=dict)
    macros: dict[str, Any] = Field(default_factory=dict)


class UnitTest(Named):
    model: str
    given: list[Given] = Field(default_factory=list)
    expect: Rows
    overrides: Overrides = Overrides()
    config: dict[str, Any] = Field(default_factory=dict)


class Properties(Entry):
    version: Literal[2] = 2
    models: list[ModelProperties] = Field(default_factory=list)
    seeds: list[ModelProperties] = Field(default_factory=list)
    sources: list[Source] = Field(default_factory=list)
    unit_tests: list[UnitTest] = Field(default_factory=list)


def read_properties(file: SqlFile) -> Properties:
    import yaml

    try:
        properties = Properties.model_validate(yaml.safe_load(file.text()) or {})
        tables = (table for source in properties.sources for table in source.tables)
        for table in (*properties.models, *properties.seeds, *tables):
            list(table.all_tests())
    except yaml.YAMLError as error:
        raise MetercastError(f"{file.label}: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        reason = fault.get("ctx", {}).get("error") or f"{place or 'the file'}: {fault['msg']}."
        raise MetercastError(f"{file.label}: {reason}") from None
    except (TypeError, ValueError):
        raise MetercastError(
            f"{file.label}: write a test as `not_null`, or as `KIND: {{KEY: VALUE}}`."
        ) from None
    return properties
