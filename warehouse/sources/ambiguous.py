"""The error for a file that can be read in more than one way."""

from collections.abc import Sequence
from typing import Any

from warehouse.errors import MetercastError

Settings = dict[str, Any]


class Ambiguous(MetercastError):
    """The file can be read in several ways, and only the user can tell.

    The answer is one of the `choices` for the setting `key`, one of the `offers`, or a setting in `also`.
    """

    def __init__(
        self,
        cause: str,
        key: str,
        choices: Sequence[str],
        also: tuple[str, ...] = (),
        offers: Sequence[Settings] = (),
    ) -> None:
        self.cause = cause
        self.key = key
        self.choices = tuple(choices)
        self.also = also
        self.offers = offers
        pairs = (
            f"{key}.{choice}".split("=", 1) if "=" in choice else (key, choice) for choice in choices[:6]
        )
        settings = " or ".join(f'{name} = "{value}"' for name, value in pairs)
        super().__init__(f"{cause} In metercast.toml, set {settings or key}.")


def no_unit(file: str, columns: Sequence[str], likely: Sequence[str] = ()) -> Ambiguous:
    named = ", ".join(map(repr, columns[:8])) + f" and {len(columns) - 8:,} more" * (len(columns) > 8)
    cause = f"{file} gives no unit of energy, mean power or volume for {named}."
    return Ambiguous(cause, "unit", list(dict.fromkeys([*likely, "kWh", "kW", "Wh", "W", "MWh", "MW"])))
