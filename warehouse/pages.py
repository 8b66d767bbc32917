"""One self-contained HTML page of figures and tables, which opens offline and asks the network for nothing.

    page = Page("Campus", "Readings to 3 March", [Section("Load", [Note("..."), figure, Table(frame)])])
    page.write(path)

Titles, notes and table cells are escaped here. Plotly reads a little HTML in its own labels, so pass
users' text (a meter id, a column name) through `label` wherever it names a trace, an axis or a category.
"""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

import jinja2
import plotly.graph_objects as go
import plotly.io
import polars as pl
from plotly.offline import get_plotlyjs

from warehouse.files import write_page

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_LOOK = go.layout.Template(
    layout={
        "colorway": COLOURS,
        "height": 340,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1c2530"},
        "margin": {"l": 60, "r": 20, "t": 50, "b": 45},
        # Under the plot, which leaves the top to the toolbar.
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
        "title": {"x": 0, "font": {"size": 15}},
        "xaxis": {"gridcolor": "#e8ecf0", "zerolinecolor": "#c5ccd3", "automargin": True},
        "yaxis": {"gridcolor": "#e8ecf0", "zerolinecolor": "#c5ccd3", "automargin": True},
    }
)


@dataclass(frozen=True)
class Note:
    """A paragraph."""

    text: str
    is_small: bool = False


@dataclass(frozen=True)
class Table:
    """A frame under its column names. `empty` is said instead when it has no rows."""

    frame: pl.DataFrame
    caption: str = ""
    empty: str = "Nothing to show."
    figures: Sequence[str] = ()
    """Columns of text that are set like numbers."""


@dataclass(frozen=True)
class Tiles:
    """A row of headline figures, as (name, value) or (name, value, remark)."""

    figures: Sequence[tuple[str | None, ...]]


@dataclass(frozen=True)
class Choice:
    """A drop-down list of (name, parts). Only the chosen parts are drawn, so many options cost little."""

    name: str
    options: Sequence[tuple[str, Sequence["Part"]]]


Part: TypeAlias = Note | Table | Tiles | Choice | go.Figure


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]

    def render(self) -> str:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters.update(cell=_cell, kind=lambda part: type(part).__name__, drawing=_drawing)
        template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
        return template.render(page=self, plotly=get_plotlyjs(), look=_LOOK.to_plotly_json())

    def write(self, path: Path) -> None:
        write_page(path, self.render())


def label(text: object) -> str:
    """Escapes text, so that plotly shows any tags or `%{...}` placeholders in it as they are."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def _drawing(figure: go.Figure) -> str:
    """A figure as JSON that is safe inside a script element. The page holds the shared look once."""
    described = figure.to_plotly_json()
    described["layout"].pop("template", None)
    return plotly.io.json.to_json_plotly(described).replace("<", "\\u003c")


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return (
            f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.2g}"
        )
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M %Z}".strip()
    return str(value)
