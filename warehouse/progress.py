"""Progress and notices go to stderr, so that stdout holds results alone."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
