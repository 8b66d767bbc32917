"""What can be wrong with a file."""

from warehouse.errors import MetercastError


class Ambiguous(MetercastError):
    """The file can be read in several ways, and only the setting `key`, or one of `also`, can tell."""

    def __init__(self, cause: str, key: str, choices: tuple[str, ...], also: tuple[str, ...] = ()) -> None:
        self.cause, self.key, self.choices, self.also = cause, key, choices, also
        settings = " or ".join(f'{key} = "{choice}"' for choice in choices[:6])
        super().__init__(f"{cause} In metercast.toml, set {settings or key}.")
