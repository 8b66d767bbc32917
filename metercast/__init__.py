"""Forecast buildings' energy use from a SQL feature store. docs/python.md shows how."""

from metercast.frames import backtest, forecast, scores
from metercast.plotting import plot
from metercast.project import Project, open
from runners.models.base import Forecast, Model
from runners.panel import Panel
from warehouse.errors import MetercastError

__all__ = [
    "Forecast",
    "MetercastError",
    "Model",
    "Panel",
    "Project",
    "backtest",
    "forecast",
    "open",
    "plot",
    "scores",
]
