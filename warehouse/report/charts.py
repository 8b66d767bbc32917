"""The report's figures, each from one meter's or group's rows."""

import calendar

import plotly.graph_objects as go
import polars as pl

from warehouse.pages import COLOURS, label

_MODELS = {"ensemble": COLOURS[0], "previous_day": COLOURS[4], "previous_week": COLOURS[2]}
_BREAKDOWNS = {
    "step": ("Steps ahead", None),
    "hour": ("Local hour", None),
    "weekday": ("Weekday", ["", *calendar.day_abbr]),
    "month": ("Month", list(calendar.month_abbr)),
}


def banded(rows: pl.DataFrame, limit_kw: float | None = None) -> go.Figure:
    """Draws a forecast and its band in kW over local time, with what was measured if the rows hold that."""

    def line(column: str, name: str, **style: object) -> dict:
        return {"x": times, "y": rows[column].round(3).to_list(), "name": name, "mode": "lines", **style}

    times = rows["local_time"].dt.strftime("%Y-%m-%d %H:%M").to_list()
    ahead = rows["kwh"].is_not_null().arg_max() or 0
    edge = {"line": {"width": 0, "color": COLOURS[0]}, "legendgroup": "band"}
    traces = [
        line("p10", "p10", showlegend=False, **edge),
        line("p90", "80% band", fill="tonexty", fillcolor="rgba(0, 114, 178, 0.18)", **edge),
        line("kwh", "Forecast", line={"color": COLOURS[0], "width": 2}),
    ]
    for trace in traces:
        trace.update(x=times[ahead:], y=trace["y"][ahead:])
    if "actual_kwh" in rows:
        traces.append(line("actual_kwh", "Measured", line={"color": "#1c2530", "width": 1.2}))
    if limit_kw is not None:
        style = {"line": {"color": COLOURS[1], "dash": "dash", "width": 1.5}, "mode": "lines"}
        traces.append({"x": [times[0], times[-1]], "y": [limit_kw] * 2, "name": "Peak limit", **style})
    layout = {"yaxis": {"title": "kW"}, "xaxis": {"title": "Local time"}, "hovermode": "x unified"}
    return go.Figure(traces, {**layout, "legend": {"traceorder": "normal"}, "margin": {"t": 30}})


def breakdowns(errors: pl.DataFrame) -> go.Figure:
    """Draws the MAE by step, hour, weekday and month, in four panels on one scale."""
    traces = []
    grid = {"rows": 2, "columns": 2, "pattern": "independent", "xgap": 0.15, "ygap": 0.4}
    layout: dict = {"grid": grid, "height": 500, "margin": {"t": 30}}
    for place, (breakdown, (title, names)) in enumerate(_BREAKDOWNS.items()):
        axis = str(place + 1) if place else ""
        layout[f"xaxis{axis}"] = {"title": title}
        scale = {"matches": "y"} if place else {"rangemode": "tozero"}
        layout[f"yaxis{axis}"] = {"title": None if place % 2 else "MAE (kWh)", **scale}
        for model, colour in _MODELS.items():
            rows = errors.filter(model=model, breakdown=breakdown)
            traces.append(
                {
                    "x": [names[at] if names else at for at in rows["place"]],
                    "y": rows["mae"].to_list(),
                    "xaxis": f"x{axis}",
                    "yaxis": f"y{axis}",
                    "name": model,
                    "legendgroup": model,
                    "showlegend": not place,
                    "mode": "lines+markers",
                    "marker": {"size": 4},
                    "line": {"color": colour},
                }
            )
    return go.Figure(traces, layout)


def drivers(shares: pl.DataFrame) -> go.Figure:
    bars = go.Bar(x=shares["share"].to_list(), y=list(map(label, shares["feature"])), orientation="h")
    axes = {"xaxis": {"title": "Importance (%)"}, "yaxis": {"type": "category", "dtick": 1}}
    return go.Figure(bars, {**axes, "margin": {"t": 30}})
