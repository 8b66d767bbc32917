"""The error for a file that can be read in more than one way."""

from warehouse.errors import MetercastError


class Ambiguous(MetercastError):
    """The file can be read in several ways, and only the setting `key`, or one of `also`, can tell."""

    def __init__(self, cause: str, key: str, choices: tuple[str, ...], also: tuple[str, ...] = ()) -> None:
        self.cause, self.key, self.choices, self.also = cause, key, choices, also
        pairs = (
            f"{key}.{choice}".split("=", 1) if "=" in choice else (key, choice) for choice in choices[:6]
        )
        settings = " or ".join(f'{name} = "{value}"' for name, value in pairs)
        super().__init__(f"{cause} In metercast.toml, set {settings or key}.")


def no_unit(file: str, column: str) -> Ambiguous:
    cause = f"{file} does not say whether {column!r} is energy or mean power."
    return Ambiguous(cause, "unit", ("kWh", "kW", "Wh", "W", "MWh", "MW"))
