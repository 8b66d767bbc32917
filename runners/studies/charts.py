"""The line charts that the studies' pages are made of."""

import plotly.graph_objects as go
import polars as pl

from warehouse.pages import label


def figure(title: str, x_title: str, y_title: str) -> go.Figure:
    return go.Figure(layout={"title": label(title), "xaxis_title": x_title, "yaxis_title": y_title})


def lines(title: str, columns: pl.DataFrame, x_title: str, y_title: str) -> go.Figure:
    """Each column against the first."""
    x, *others = columns
    traces = [go.Scatter(x=x.to_list(), y=y.to_list(), name=label(y.name), mode="lines") for y in others]
    return figure(title, x_title, y_title).add_traces(traces)


def by_model(title: str, rows: pl.DataFrame, x: str, y: str, x_title: str, y_title: str) -> go.Figure:
    return lines(title, rows.pivot("model", index=x, values=y).sort(x), x_title, y_title)
