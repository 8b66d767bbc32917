"""Reads dates and times as people write them, into the clock time shown and any UTC offset given.

A format is tried exactly first. Other spellings of the same moment (no seconds, 24:00, a month's name,
AM and PM) are read too, but the order of day and month only ever comes from the format.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

import polars as pl

from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells.headings import OBIS
from warehouse.sources.cells.words import listed
from warehouse.sources.frames import per_distinct

# Seconds in one unit, and from the Unix epoch to the count's zero.
COUNTS = {
    "epoch_s": (1.0, 0),
    "epoch_ms": (1e-3, 0),
    "epoch_us": (1e-6, 0),
    "epoch_ns": (1e-9, 0),
    "excel": (86400.0, -25569 * 86400),
}

_MONTH_NUMBERS = {name: at % 12 + 1 for at, names in enumerate(listed("months")) for name in names.split("|")}
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 1, "west": 1, "cet": 1, "mez": 1, "cest": 2}
ZONE_HOURS |= {"mesz": 2, "eet": 2, "eest": 3, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
ZONE_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_MONTH = rf"(?:{'|'.join(_MONTH_NUMBERS)})[a-zéûä]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +)?"
_DATE = (
    rf"(?P<a>[0-9]{{1,4}}|{_MONTH})(?:st|nd|rd|th)?[-/. 年]+(?P<b>[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?"
    r"[-/., 月]+(?P<c>[0-9]{4}|[0-9]{1,2})[.日]?"
)
_CLOCK = (
    r"(?:(?:[t ,_:-]+|,? at )(?P<hour>[0-9]{1,2})(?:[:.h ]?(?P<minute>[0-9]{2}| [0-9])"
    r"(?:[:.]?(?P<second>[0-9]{2}(?:[.,][0-9]+)?))?)? ?(?:(?P<half>[ap])\.? ?m\.?|h|uhr)?)?"
)
_ZONE = (
    rf" ?\(?(?P<zone>{'|'.join(ZONE_HOURS)})?\)? ?"
    r"(?:(?P<sign>[+-])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-9]{2})?)?(?:\[.*\])?"
)
_STAMP = f"^{_WEEKDAY}{_DATE}{_CLOCK}{_ZONE}$"
_COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])(?:[t :_]?([0-9]{2}.*))?$"
# What parts the two dates of "2024-07-01 to 2024-09-05".
RANGE_MARK = r"([0-9]) *(?: - |\u2013| to |\.\.) *([0-9A-Za-z])"
# The far side of "10:00 - 10:15", which may repeat the date.
_RANGE_END = r"(:[0-9]{2}) +(?:-|\u2013|to) +[0-9].*$"
_TIDYING = (
    (r"\s+", " "),
    (r" #.*", ""),
    # A spreadsheet's date cell, followed by the time from another column.
    (r"[ t]00:00(?::00)? ([0-9]{1,2}(?::|$))", " ${1}"),
    (_RANGE_END, "${1}"),
    # A range of whole hours, as in "2024-01-15 08-09".
    (r"^(\S{8,10} [0-9]{1,2}) ?[-\u2013] ?(?:[01]?[0-9]|2[0-4])$", "${1}:00"),
    (_COMPACT, "${1}-${2}-${3} ${4}"),
)


@lru_cache(maxsize=4096)
def is_stamp(text: str) -> bool:
    """Whether one cell looks like a date, for finding where a table's rows begin."""
    is_short_number = len(text) < 8 and text.replace(".", "", 1).isdigit()
    if not 6 <= len(text) <= 100 or is_short_number or OBIS.fullmatch(text):
        return False
    start = re.sub(_RANGE_END, r"\1", text.lower().partition(" #")[0].strip())
    first = re.sub(RANGE_MARK, r"\1|", start).partition("|")[0]
    return bool(re.match(_STAMP, first) or re.match(_COMPACT, first))


def parse_stamps(texts: pl.Series, time_format: str) -> pl.DataFrame:
    """Reads texts as `wall` and `utc_offset` in seconds. `wall` is NULL where a text is no time."""
    parse = _counted if time_format in COUNTS else _spelt
    return per_distinct(texts, lambda distinct: parse(distinct, time_format))


def _spelt(texts: pl.Series, time_format: str) -> pl.DataFrame:
    wall = pl.col("wall")
    stamps = texts.alias("text").to_frame().with_columns(wall=_exact(texts, time_format))
    stamps = stamps.with_columns(pl.when(wall >= datetime(1000, 1, 1)).then(wall))
    rest = stamps.filter(wall.is_null())["text"].drop_nulls()
    if rest.is_empty():
        return stamps.select("wall", utc_offset=pl.lit(None, pl.Int32))
    codes = re.findall("%-?([dembBYyF])", time_format) or ["Y"]
    order = "dmy" if codes[0] in "de" else "mdy" if codes[0] in "mbB" else "ymd"
    stamps = stamps.join(_assemble(rest, order), on="text", how="left", maintain_order="left")
    return stamps.select(pl.coalesce("wall", "wall_right"), pl.col("utc_offset").cast(pl.Int32))


def range_side(texts: pl.Series, side: int) -> pl.Series:
    """The first (0) or last (-1) date of each text, which may be a range of dates or a single one."""
    return texts.str.replace(RANGE_MARK, "${1}|${2}").str.split("|").list.get(side)


def offset_text(seconds: int) -> str:
    """An offset from UTC, as in +05:30."""
    return f"{'-' if seconds < 0 else '+'}{abs(seconds) // 3600:02}:{abs(seconds) // 60 % 60:02}"


def swap_day_and_month(time_format: str) -> str:
    return re.sub("%[dm]", lambda code: "%m" if code[0] == "%d" else "%d", time_format)


def find_time_format(texts: pl.Series, name: str) -> str | None:
    """Finds the one format that fits the texts, or None where most are not times."""
    given = texts.drop_nulls()
    if len(given) > 500:
        # An odd stride meets most days of the month without reading every row.
        with suppress(Ambiguous):
            return _format_shown(given.gather_every(len(given) // 250 | 1), name)
    return _format_shown(given.unique(maintain_order=True), name)


def _format_shown(sample: pl.Series, name: str) -> str | None:
    matches = (re.match(_STAMP, text) for text in _tidied(sample) if len(text) <= 100)
    stamps = [match for match in matches if match]
    if len(stamps) * 2 < len(sample) or not stamps:
        return _numeric_format(sample)
    if all(re.match(r"[^\W_]+[-/. ]+[^\W_]+\.? \d\d?:\d\d", stamp.string) for stamp in stamps):
        raise MetercastError(f"{name}: its times, such as {sample[0]!r}, have no year. Add the year to them.")
    short = [stamp for stamp in stamps if len(stamp["a"]) <= 2 and stamp["b"].isdigit()]
    if not short:
        return _format_of(stamps[len(stamps) // 2], "ymd")
    shown = short[len(short) // 2]
    written = {stamp.group("a", "b", "c") for stamp in short}
    years = {
        order: [*filter(None, (_year(parts, order) for parts in written))] for order in ("dmy", "mdy", "ymd")
    }
    most = max(map(len, years.values()))
    orders = [order for order in years if len(years[order]) == most]
    # With a two-digit year, taking the day for the year scatters the rows over decades.
    orders = [o for o in orders if len(set(years[o])) == min(len(set(years[other])) for other in orders)]
    if orders == ["dmy", "mdy"] and re.match(r"\d+\.", shown.string):
        orders = ["dmy"]
    if len(orders) > 1 and most:
        raise Ambiguous(
            f"{name}: no date shows whether the day or the month comes first in {shown.string.upper()}.",
            "time_format",
            tuple(_format_of(shown, order) for order in orders),
        )
    return _format_of(shown, orders[0])


def _year(parts: tuple[str, ...], order: str) -> int | None:
    """The year of the date, if it is one in this order."""
    year, month, day = (int(parts[order.index(letter)]) for letter in "ymd")
    try:
        return date(year + 2000 * (year < 100), month, day).year
    except ValueError:
        return None


def _numeric_format(sample: pl.Series) -> str | None:
    if sample.str.contains(r"^(19|20)\d\d \d{1,3}$").sum() * 2 > len(sample):
        return "%Y %j"
    numbers = sample.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    for name, (unit, zero) in COUNTS.items():
        if (numbers * unit + zero).is_between(9e8, 2.2e9).sum() * 2 > len(sample):
            return name
    return None


def _format_of(parts: re.Match[str], order: str) -> str:
    codes = {"d": "%d", "m": "%m", "y": "%Y" if 4 in (len(parts["a"]), len(parts["c"])) else "%y"}
    if not (parts["a"] + parts["b"]).isdigit():
        return "%d %b %Y" if parts["a"].isdigit() else "%b %d %Y"
    shape = re.match(r"\d+([-/. ])\d+[-/. ]\d+(t?)", parts.string)
    mark, join = (shape[1], shape[2].upper() or " ") if shape else ("-", " ")
    hour = "%I" if parts["half"] else "%H"
    clock = ":".join(code for code, key in [(hour, "hour"), ("%M", "minute"), ("%S", "second")] if parts[key])
    ending = " %p" if parts["half"] else "%z" if parts["zone"] or parts["sign"] else ""
    return mark.join(codes[letter] for letter in order) + (join + clock + ending if clock else "")


def _counted(texts: pl.Series, time_format: str) -> pl.DataFrame:
    unit, zero = COUNTS[time_format]
    seconds = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False) * unit + zero
    whole = pl.when(pl.first().abs() < 1e11).then(pl.first()).round().cast(pl.Int64)
    return seconds.to_frame().select(
        wall=(whole * 1_000_000).cast(pl.Datetime("us")),
        utc_offset=pl.lit(None if time_format == "excel" else 0, pl.Int32),
    )


def _exact(texts: pl.Series, time_format: str) -> pl.Series | pl.Expr:
    if re.search("%[:#]?[zZ]", time_format) or ("%H" in time_format and "%M" not in time_format):
        return pl.lit(None, pl.Datetime("us"))
    try:
        datetime(2000, 1, 1).strftime(time_format)
        if "%" not in time_format:
            raise ValueError
        return texts.str.strptime(pl.Datetime("us"), time_format, strict=False, cache=False)
    except (pl.exceptions.PolarsError, ValueError):
        raise MetercastError(
            f'time_format "{time_format}" is not a format. Write one such as "%d/%m/%Y %H:%M", '
            f"or one of {', '.join(COUNTS)}."
        ) from None


def _tidied(texts: pl.Series) -> pl.Series:
    texts = texts.str.to_lowercase()
    for pattern, replacement in _TIDYING:
        texts = texts.str.replace_all(pattern, replacement)
    return texts.str.strip_chars()


def _assemble(texts: pl.Series, order: str) -> pl.DataFrame:
    """Reads each `text`, in any spelling, as `wall` and `utc_offset`. `order` is dmy, mdy or ymd."""
    parts = _tidied(texts).str.extract_groups(_STAMP).struct.unnest().with_columns(texts)

    def number(name: str) -> pl.Expr:
        return pl.col(f"{name}_number")

    digits = pl.col("a", "b", "c", "hour", "minute", "hours", "minutes")
    parts = parts.with_columns(digits.str.strip_chars().cast(pl.Int64, strict=False).name.suffix("_number"))

    def month(name: str) -> pl.Expr:
        if parts[f"{name}_number"].count() == parts[name].count():
            return number(name)
        word = pl.col(name).str.extract(r"^(jui[nl]|\D{3})")
        return pl.coalesce(number(name), word.replace_strict(_MONTH_NUMBERS, default=None))

    named_first, named_second = (number(name).is_null() for name in "ab")
    long_last = pl.col("c").str.len_chars() == 4
    ymd = (number("a") >= 1000).fill_null(False) | (
        ~long_last & ~named_first & ~named_second & (order == "ymd")
    )
    mdy = ~ymd & (named_first | (~named_second & (order == "mdy")))
    # A year-first format does not say how to take 01/02/2024.
    is_told = ymd | named_first | named_second | (order != "ymd")
    year = pl.when(ymd).then(number("a")).otherwise(number("c"))
    day = pl.format(
        "{}-{}-{}",
        pl.when(year < 80).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year),
        pl.when(mdy).then(month("a")).otherwise(month("b")),
        pl.when(ymd).then(number("c")).when(mdy).then(number("b")).otherwise(number("a")),
    ).str.strptime(pl.Datetime("us"), "%Y-%m-%d", strict=False)

    hour, minute = (number(name).fill_null(0) for name in ("hour", "minute"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).round().cast(pl.Int64).fill_null(0)
    has_half = pl.col("half").is_not_null() & (hour <= 12)
    hour = pl.when(has_half).then(hour % 12 + 12 * (pl.col("half") == "p")).otherwise(hour)
    clock = hour * 3600 + minute * 60 + second
    offset = (number("hours") * 3600 + number("minutes").fill_null(0) * 60) * (
        pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    )
    # No place has more than a few offsets: so many are the ends of ranges, as in "10:00-10:15".
    offset = pl.when(offset.filter(pl.col("sign") == "-").n_unique() <= 6).then(offset)
    named = pl.col("zone").replace_strict(ZONE_HOURS, default=None, return_dtype=pl.Int64) * 3600
    return parts.select(
        "text",
        wall=pl.when(is_told & (minute < 60) & (second <= 60) & (clock <= 86400)).then(
            day + pl.duration(seconds=clock)
        ),
        utc_offset=pl.coalesce(offset, named),
    )
