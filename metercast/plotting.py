"""Draws what `forecast` or `backtest` gave."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import polars as pl

from warehouse.errors import UsageError, among_known
from warehouse.progress import warn

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_METERS = 8


def plot(result: pl.DataFrame, meters: Sequence[Any] = ()) -> Figure:
    """Gives a Plotly figure with a panel for each meter: its forecast, its band and any measured load."""
    # Plotly is slow to import.
    from plotly.subplots import make_subplots

    from warehouse.pages import COLOURS

    if not isinstance(result, pl.DataFrame) or not {"meter_id", "ts", "kwh", "p10", "p90"} <= set(
        result.columns
    ):
        raise UsageError("plot takes the frame that forecast or backtest gives.")
    result = result.cast({"meter_id": pl.String})
    known = result["meter_id"].unique(maintain_order=True).to_list()
    asked = [meters] if isinstance(meters, str | int) else meters
    shown = among_known("meter", [str(name) for name in asked], known) or known[:_MOST_METERS]
    if not asked and len(known) > len(shown):
        warn(f"Drawing the first {len(shown)} of {len(known)} meters. Name others with meters=.")
    lines: dict[str, dict] = {
        "p10": {"line": {"width": 0}, "legendgroup": "band", "showlegend": False},
        "p90": {
            "line": {"width": 0},
            "legendgroup": "band",
            "fill": "tonexty",
            "fillcolor": "rgba(0, 114, 178, 0.18)",
        },
        "kwh": {"line": {"color": COLOURS[0]}, "legendgroup": "forecast"},
        "actual_kwh": {"line": {"color": "#1c2530", "width": 1.2}, "legendgroup": "measured"},
    }
    names = {"p10": "p10", "p90": "80% band", "kwh": "Forecast", "actual_kwh": "Measured"}
    figure = make_subplots(len(shown), shared_xaxes=True, subplot_titles=[escape(name) for name in shown])
    for row, meter_id in enumerate(shown, 1):
        own = result.filter(meter_id=meter_id).sort("ts")
        for column in (column for column in lines if column in own):
            style = {"showlegend": row == 1, "name": names[column], **lines[column]}
            figure.add_scatter(
                x=own["ts"].to_list(), y=own[column].to_list(), mode="lines", row=row, col=1, **style
            )
    figure.update_yaxes(title="kWh")
    return figure.update_layout(height=120 + 220 * len(shown), hovermode="x unified", template="plotly_white")
