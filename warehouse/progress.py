"""Notices go to the logger `metercast`, and progress bars to a terminal. Stdout holds results alone."""

import logging
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("metercast")
say = log.info
warn = log.warning


def progress_bar(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yields the items. Once they have taken two seconds, it draws a bar on stderr if that is a terminal."""
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, disable=None, delay=2)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float) -> str:
    """Spells a number for a sentence, with four significant digits or all of those before the point."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
