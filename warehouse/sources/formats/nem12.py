"""Reads NEM12, the interval data format of Australia's electricity market.

A 200 row opens a channel, each 300 row holds a day of it, and 400 rows give the quality of parts of that day.
"""

import csv
from datetime import UTC, datetime

from warehouse.errors import MetercastError
from warehouse.sources.formats.channels import Block, channels_table
from warehouse.sources.formats.table import Table
from warehouse.zones import time_zone

_MARKET_OFFSET = 10 * 3600
# The zones of Western Australia and the Northern Territory, which are outside the national market.
_OWN_MARKETS = {f"Australia/{place}" for place in ("Perth", "West", "Eucla", "Darwin", "North")}
# The first letter of a channel's suffix. E is drawn from the grid, B is fed into it and N is their net.
# D and A are the same as E and B, averaged over a master meter and its check meter.
_IS_EXPORT = {"E": False, "B": True, "D": False, "A": True, "N": False}
_MASTER = {"D": "E", "A": "B"}
# Null data, and a forward estimate.
_NOT_READINGS = ("N", "E")


def read_nem12(name: str, text: str, zone: str, *, is_stated: bool) -> Table:
    """Reads the file in its market's standard time. `is_stated` says that the source itself names `zone`."""
    has_own_clock = zone in _OWN_MARKETS or (is_stated and not zone.startswith("Australia/"))
    offset = time_zone(zone).standard_offset if has_own_clock else _MARKET_OFFSET
    lines = text.splitlines()
    blocks: list[Block] = []
    channel: list[str] = []
    for line, cells in enumerate(csv.reader(lines, delimiter=max(",;\t", key=text[:2000].count)), 1):
        row = [cell.strip() for cell in cells] or [""]
        try:
            if row[0] == "100" and row[1].upper() != "NEM12":
                raise MetercastError(f"{name} is {row[1]}, which holds no intervals. Ask for NEM12.")
            if row[0] == "200":
                channel = row
            elif row[0] in ("300", "400") and channel[4][0].upper() not in _IS_EXPORT:
                continue
            elif row[0] == "300":
                blocks.append(_day(line, channel, row, offset))
            elif row[0] == "400" and row[3].startswith(_NOT_READINGS):
                for at in range(int(row[1]) - 1, int(row[2])):
                    blocks[-1].values[at] = None
            elif row[0] not in ("", "100", "400", "500", "900"):
                raise ValueError
        except (ValueError, IndexError, ZeroDivisionError):
            raise MetercastError(
                f"{name} line {line}: {','.join(row)[:40]!r} is not a whole NEM12 record, "
                "or does not fit the interval length of the 200 row above it."
            ) from None
    gross = {block.meter for block in blocks if block.channel[0] != "N"}
    held = {(block.meter, block.channel) for block in blocks}

    def is_told_twice(block: Block) -> bool:
        letter = block.channel[0]
        element = block.channel[1:]
        has_master = (block.meter, _MASTER.get(letter, "") + element) in held
        return has_master or (letter == "N" and block.meter in gross)

    return channels_table(name, [block for block in blocks if not is_told_twice(block)])


def _day(line: int, channel: list[str], row: list[str], offset: int) -> Block:
    seconds = int(channel[8]) * 60
    count = 86400 // seconds
    values = row[2 : 2 + count]
    quality = "".join(row[2 + count : 3 + count])
    if len(values) < count or quality[:1].isdigit() or quality[:1] == "." or values[-1][:1].isalpha():
        raise ValueError
    midnight = _seconds(row[1]) - offset
    updated = "".join(row[5 + count : 6 + count])
    starts = range(midnight, midnight + 86400, seconds)
    suffix = channel[4].upper()
    return Block(
        line,
        channel[1],
        suffix,
        _IS_EXPORT[suffix[0]],
        channel[7].upper(),
        list(starts),
        [start + seconds for start in starts],
        [None if quality.startswith(_NOT_READINGS) else value for value in values],
        _seconds(updated) - offset if updated.isdigit() and len(updated) in (12, 14) else None,
    )


def _seconds(digits: str) -> int:
    return int(datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp())
