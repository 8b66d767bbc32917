"""Turns running registers into the energy between their readings.

Each reading is judged by the readings before it and never by later ones, so a backtest sees what a live run
saw. A reading that falls, or jumps too far, is held in doubt until the next one shows whether it was false.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

# A rise is doubted if it is this many times faster than any before it: at first, and after a day's readings.
_FIRST_FACTOR = 50
_LATER_FACTOR = 10
_SETTLED_AFTER = 24
# Before any rise has been seen, one is doubted if it exceeds both the register's level and this, in kWh.
_FIRST_RISE = 1000
# Rates are taken over at least this long, because a logger may write twice within seconds.
_SHORTEST_SECONDS = 900
# How many readings a false run may last.
_LONGEST_FALSE_RUN = 200


@dataclass(frozen=True, slots=True)
class _Reading:
    index: int
    second: int
    level: float


def register_spans(records: pl.DataFrame) -> pl.DataFrame:
    keys = ["series", "source_id", "channel"]
    latest = records.sort("rank").unique([*keys, "ts"], keep="last").sort(*keys, "ts")
    return pl.concat(_meter_spans(meter) for meter in latest.partition_by("series", maintain_order=True))


def _meter_spans(records: pl.DataFrame) -> pl.DataFrame:
    """Adds up a meter's registers. Those logged at different moments are each taken as last seen."""
    registers = records.partition_by("channel", "is_export", maintain_order=True)
    walks = []
    value = pl.col("value")
    for register in registers:
        register = register.sort("ts", "rank").unique("ts", keep="last", maintain_order=True)
        readings = map(_Reading, range(len(register)), register["ts"].dt.epoch("s"), register["value"].abs())
        kept, rises = zip(*_rises(readings), strict=True)
        sign = -1.0 if register["is_export"][0] else 1.0
        walk = register[list(kept)].with_columns(value=sign * pl.Series(rises, dtype=pl.Float64).round(9))
        if len(registers) > 1:
            # The other registers have already given a span for the doubted reading, so the next one is lost.
            follows_break = value.is_null().shift(fill_value=False)
            walk = walk.with_columns(pl.when(~follows_break).then(value)).filter(
                value.is_not_null() | follows_break
            )
        walks.append(walk)
    moments = (
        pl.concat(walks)
        .group_by("ts")
        .agg(
            pl.col("series", "source_id", "rank").max(),
            value=pl.when(value.is_not_null().all()).then(value.sort().sum()),
        )
        .sort("ts")
    )
    spans = moments.with_columns(ts=pl.col("ts").shift(), until="ts", channel=pl.lit(""), is_export=False)
    return spans.drop_nulls(["ts", "value"])


def _rises(readings: Iterable[_Reading]) -> Iterator[tuple[int, float | None]]:
    """The index of each reading to believe, and the energy since the one before it, or None if unknown."""
    first, *rest = readings
    yield first.index, 0.0
    last = first
    doubted = None
    fastest = 0.0
    seen = 0
    # Where the register last broke off, and where it went on from.
    broke: tuple[_Reading, _Reading] | None = None
    restarts = 0
    for now in rest:
        rise = now.level - last.level
        ordinary = fastest * _seconds(last, now)
        factor = _FIRST_FACTOR if seen < _SETTLED_AFTER else _LATER_FACTOR
        if broke and now.index - broke[1].index <= _LONGEST_FALSE_RUN and _undoes(broke, last, now):
            # The run since the break was false, and what it left uncounted is owed.
            yield now.index, max(now.level - broke[0].level - (last.level - broke[1].level), 0.0)
            broke = None
        elif 0 <= rise <= (factor * ordinary or max(last.level, _FIRST_RISE)):
            yield now.index, rise
            fastest = max(fastest, rise / _seconds(last, now))
            seen = seen + (rise > 0)
        elif -ordinary <= rise < 0 and now.level > -rise:
            # A wobble in the last digits.
            continue
        elif rise < 0 < now.level <= 3 * ordinary and (restarts or first.level <= ordinary):
            # A counter that has started from zero before has counted this span from zero.
            yield now.index, now.level
            broke = None if restarts else (last, _Reading(now.index, now.second, 0.0))
            restarts = restarts + 1
        elif doubted and (rate := _rate_on_from(doubted, now, last)):
            jump = (doubted.level - last.level) / _seconds(last, doubted)
            if 0 < jump <= _FIRST_FACTOR * max(rate, fastest):
                # The load really did step up.
                yield now.index, rise
                fastest = max(fastest, rise / _seconds(last, now))
            else:
                yield doubted.index, None
                yield now.index, now.level - doubted.level
                restarts += doubted.level <= 3 * ordinary
                broke = (last, doubted) if restarts < 2 else None
        else:
            doubted = now
            continue
        last = now
        doubted = None


def _seconds(earlier: _Reading, later: _Reading) -> int:
    return max(later.second - earlier.second, _SHORTEST_SECONDS)


def _rate_on_from(doubted: _Reading, now: _Reading, last: _Reading) -> float:
    """How fast the register has climbed on from the doubted reading. Zero if it has not, or has leapt."""
    rise = now.level - doubted.level
    leap = abs(doubted.level - last.level) if doubted.level < last.level else math.inf
    return rise / _seconds(doubted, now) if 0 < rise < leap else 0.0


def _undoes(broke: tuple[_Reading, _Reading], last: _Reading, now: _Reading) -> bool:
    """Whether the register has leapt back to where it would have been without its last break."""
    before, after = broke
    gap = before.level - after.level
    return now.level >= before.level and abs(now.level - last.level - gap) < abs(gap) / 2
