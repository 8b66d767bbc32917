"""Reads vocabulary.toml: what words mean, in the languages that suppliers write them in."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

LANGUAGES = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))


def plain(name: str) -> str:
    """A heading without case, accents, spacing or punctuation."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+|[+%]|-(?!\w)", bare.casefold()))


def listed(*meanings: str) -> list[str]:
    """The words for some meanings, in every language, as the vocabulary writes them."""
    lists = (language.get(meaning, "") for language in LANGUAGES.values() for meaning in meanings)
    return [word.strip() for words in lists for word in words.split(",") if word]


@cache
def pattern(*meanings: str) -> re.Pattern[str]:
    """Finds any of those words in a `plain` text."""
    choices = []
    for word in listed(*meanings):
        letters = r"\d".join(re.escape(plain(part)) for part in word.split("#")).replace(r"\ ", " ?")
        opening = "" if word.startswith("*") else r"(?<!\w)"
        choices.append(opening + letters + (r"\w*" if word.endswith("*") else r"(?!\w)"))
    return re.compile("|".join(choices))
