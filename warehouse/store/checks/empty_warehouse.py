"""An empty copy of the warehouse, which tells the columns of a SQL model without any data."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from warehouse.config.project import Project
from warehouse.database import Connection, identifier, open_duckdb
from warehouse.migrations import migrate
from warehouse.store.build.evaluate import bind, inputs, locating_errors
from warehouse.store.build.relation import Relation
from warehouse.store.facts import Grid, create_as_of_views, raw_tables, source_view
from warehouse.store.graph.dag import Graph
from warehouse.store.graph.node import Node, with_ancestors
from warehouse.store.graph.tokens import anchor_paths

_INSTANTS = dict.fromkeys(("ts", "until", "known_at"), "timestamptz")


@dataclass
class EmptyWarehouse:
    con: Connection
    project: Project
    graph: Graph
    unloaded: set[str]
    """The user's tables that have no data here. Only the columns that the project file names are known."""
    _made: set[Node] = field(default_factory=set)

    def relation(self, name: str) -> Relation:
        """An empty table with the columns of a SQL model, or of a source such as raw.readings."""
        if "." in name:
            return Relation.describe(self.con, source_view(name, "facts"))
        for node in with_ancestors([self.graph.nodes[name]]):
            if node not in self._made:
                with locating_errors(node):
                    self.con.execute(f"create table {_name(node)} as from ({self.select(node, {})}) limit 0")
                self._made.add(node)
        return Relation.describe(self.con, _name(self.graph.nodes[name]))

    def select(self, node: Node, relations: Mapping[str, str]) -> str:
        """A SQL model's query over the given relations, and over empty tables for its other parents."""
        sql = bind(node.definition, inputs(node, _name, "facts") | dict(relations))
        return anchor_paths(sql, self.project.folder)


@contextmanager
def open_empty_warehouse(warehouse: Connection, project: Project, graph: Graph) -> Iterator[EmptyWarehouse]:
    with closing(open_duckdb(project=project)) as con:
        migrate(con)
        loaded = raw_tables(warehouse)
        unloaded = set()
        for table in project.file.tables:
            key = f"raw.{table.name}"
            if table.name in loaded:
                types = Relation.describe(warehouse, key).types
            else:
                keys = {"meter_id": "varchar"} if table.meter else {}
                types = _INSTANTS | keys | dict.fromkeys(table.columns, "double")
                unloaded.add(key)
            columns = ", ".join(f"{identifier(column)} {kind}" for column, kind in types.items())
            con.execute(f"create table if not exists {key} ({columns})")
        create_as_of_views(con, "facts", Grid.of(project), None)
        con.execute("create schema empty_models")
        yield EmptyWarehouse(con, project, graph, unloaded)


def _name(node: Node) -> str:
    return f"empty_models.{identifier(node.name)}"
