"""Reads numbers as people write them: decimal commas, thousands marks, and words for "no value"."""

import polars as pl

from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells.words import listed
from warehouse.sources.frames import per_distinct

BLANKS = ("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "\\n", *listed("blank"))

# As in "12.5 kWh".
UNIT_SUFFIX = r"(?i) ?[km]?wh?$"
CURRENCY = r"^[$€£¥] ?|\s?[$€£¥]$"
# As in "39%" or "54 °F".
WEATHER_SUFFIX = r"(?i)\s*(%|[°º]?\s?[cf]|k|km/h|m/s|mph|kn|kt|mm|in|[hk]pa|w/m[2²])$"
# A quality code after a weather value: "+0056,1" (tenths, in NOAA's ISD), or "5.6s" and "5.6 (8)".
PADDED_CODE = r"^([+-]\d{4}),[0-9A-Z]$"
_TRAILING_CODE = r"^(-?[\d.,]*\d)(?: ?[abd-eg-jl-zABD-EG-JL-Z*#]| [(\[]?\w\w?[)\]]?)$"


def bare_weather(texts: pl.Series) -> pl.Series:
    """Strips the unit or quality code that follows a weather value. +9999 becomes a blank."""
    return (
        texts.str.replace(rf"(\d){WEATHER_SUFFIX}", "${1}")
        .str.replace(r"^\+9999,.$", "")
        .str.replace(PADDED_CODE, "${1}")
        .str.replace(_TRAILING_CODE, "${1}")
    )


def is_blank(texts: pl.Expr, also: tuple[str, ...] = ()) -> pl.Expr:
    words = [*BLANKS, *(word.strip().lower() for word in also)]
    return texts.is_null() | texts.str.to_lowercase().is_in(words)


def parse_numbers(texts: pl.Series, decimal: str) -> pl.Series:
    """Reads texts as numbers under a decimal mark, with NULL for any that is no number."""
    if decimal == ".":
        plain = texts.cast(pl.Float64, strict=False)
    else:
        plain = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    has_thousands = decimal == "," and texts.str.contains(".", literal=True).any()
    if plain.null_count() == texts.null_count() and not has_thousands:
        return plain
    return per_distinct(texts, lambda distinct: _spelt(distinct, decimal))


def _spelt(texts: pl.Series, decimal: str) -> pl.Series:
    thousands = "," if decimal == "." else "."
    tidy = _tidy(texts)
    number = tidy.str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
    return pl.select(
        pl.when(tidy.str.contains(_pattern(decimal))).then(number.cast(pl.Float64, strict=False))
    ).to_series()


def find_decimal(texts: pl.Series, name: str, *, point_is_usual: bool) -> str:
    """Finds the decimal mark from the numbers. It asks where all are like "1,234", which fits either."""
    if point_is_usual and not texts.str.contains(",", literal=True).any():
        return "."
    tidy = _tidy(texts.drop_nulls().unique(maintain_order=True))
    point, comma = (tidy.str.contains(_pattern(mark)) for mark in ".,")
    if (point != comma).any():
        return "." if point.sum() >= comma.sum() else ","
    doubtful = tidy.filter(point & tidy.str.contains("[.,]"))
    if doubtful.is_empty():
        return "."
    cause = f"{name}: the mark in {doubtful[0]} could be a decimal mark or a thousands mark."
    raise Ambiguous(cause, "decimal", (".", ","))


def _tidy(texts: pl.Series) -> pl.Series:
    return (
        texts.str.normalize("NFKC")
        .str.replace_all("\N{MINUS SIGN}", "-", literal=True)
        .str.replace_all("(\\d)[\\s'\N{RIGHT SINGLE QUOTATION MARK}](\\d{3})", "${1}${2}")
        .str.replace_all("(\\d)[\\s'\N{RIGHT SINGLE QUOTATION MARK}](\\d{3})", "${1}${2}")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    )


def _pattern(decimal: str) -> str:
    mark, thousands = ("[.]", ",") if decimal == "." else (",", "[.]")
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{2,3}})*{thousands}\d{{3}})"
    return rf"^[+-]?({whole}({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?$"
