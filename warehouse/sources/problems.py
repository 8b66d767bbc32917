"""What can be wrong with a file."""

from warehouse.errors import MetercastError


class Ambiguous(MetercastError):
    """The file can be read in more than one way, and only the setting `key` can tell which."""

    def __init__(self, cause: str, key: str, choices: tuple[str, ...]) -> None:
        self.cause, self.key, self.choices = cause, key, choices
        settings = " or ".join(f'{key} = "{choice}"' for choice in choices[:6])
        super().__init__(f"{cause} In metercast.toml, set {settings or key}.")
