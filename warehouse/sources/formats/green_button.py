"""Reads Green Button (NAESB ESPI): an Atom feed whose links tie readings to their unit and meter."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import PurePath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.formats.channels import Block, channels_table
from warehouse.sources.formats.table import Table

_WATT_HOURS = "72"
# By the code in uom: a unit, and the power of ten that gives it.
_UNITS = {_WATT_HOURS: ("kWh", -3), "169": ("therm", 0), "42": ("m3", 0), "119": ("ft3", 0)}
_GAS_COMMODITY = "7"
_SERVICES = {"0": "electricity", "1": "gas"}
_CHANNELS = {"1": "forward", "19": "reverse", "4": "net"}
# Values of accumulationBehaviour that mean a register's dial, not an interval's energy.
_RUNNING = ("1", "3", "9")
# Each customer's usage points may be numbered from 1.
_OWNER_AND_METER = re.compile(
    r"(?:(?i:customer|user|subscription)/([^/]+)/UsagePoint/(?=[^/]{1,5}$))?([^/]+)$"
)


@dataclass(frozen=True)
class _Entry:
    number: int
    kind: str
    contents: list[Element]
    own: str
    up: str
    related: tuple[str, ...]

    def field(self, name: str, default: str = "") -> str:
        return (self.contents[0].findtext(f".//{{*}}{name}") or default).strip()


def read_green_button(name: str, text: str, commodity: str) -> Table:
    try:
        entries = _entries(fromstring(text.lstrip()))
    except (ParseError, DefusedXmlException) as error:
        raise MetercastError(f"{name} is not well-formed XML: {error}.") from None
    if not entries:
        raise MetercastError(f"{name} is XML, but not Green Button data, which is the only XML that is read.")
    by_kind = defaultdict(list)
    blocks: dict[str | None, list[Block]] = defaultdict(list)
    for entry in entries:
        by_kind[entry.kind].append(entry)
    for entry in by_kind["IntervalBlock"]:
        if entry.field("unitOfMeasure") and not by_kind["ReadingType"]:
            kind = "gas" if "gas" in entry.field("serviceType").lower() else "electricity"
            block = Block(entry.number, PurePath(name).stem, "forward", False, entry.field("unitOfMeasure"))
            blocks[kind].append(_filled(name, block, entry, about=entry))
            continue
        reading = _parent(entry, by_kind["MeterReading"])
        about = _reading_type(name, reading, by_kind["ReadingType"])
        point = _parent(reading or entry, by_kind["UsagePoint"])
        channel = _CHANNELS.get(about.field("flowDirection", "1").replace("0", "1"))
        uom = about.field("uom", _WATT_HOURS)
        service = _SERVICES.get(point.field("kind", "0") if point else "0")
        if service and (about.field("commodity") == _GAS_COMMODITY or uom != _WATT_HOURS):
            service = "gas"
        if channel and uom in _UNITS and about.field("accumulationBehaviour") not in _RUNNING:
            path = _OWNER_AND_METER.search(point.own if point else "")
            owner, meter = path.groups("") if path else ("", PurePath(name).stem)
            block = Block(entry.number, meter, channel, channel == "reverse", _UNITS[uom][0], owner=owner)
            blocks[service].append(_filled(name, block, entry, about))
    if blocks["gas"] and not blocks[commodity]:
        raise Ambiguous(f"{name} holds readings of gas alone.", "commodity", ("gas",))
    return channels_table(name, _finest(blocks[commodity]))


def _entries(feed: Element) -> list[_Entry]:
    entries: list[_Entry] = []
    # Some utilities send one entry, with no feed around it.
    for entry in feed.findall(".//{*}entry") or [feed]:
        links = [(link.get("rel"), link.get("href", "").rstrip("/")) for link in entry.iterfind("{*}link")]
        contents = entry.findall("{*}content/*")
        if contents:
            related = tuple(href for rel, href in links if rel == "related")
            kind = contents[0].tag.rpartition("}")[2]
            own, up = (dict(links).get(rel, "") for rel in ("self", "up"))
            entries.append(_Entry(len(entries) + 1, kind, contents, own, up, related))
    return entries


def _parent(child: _Entry, candidates: list[_Entry]) -> _Entry | None:
    for entry in candidates:
        is_inside = entry.own and child.own.startswith(f"{entry.own}/")
        if is_inside or child.up in entry.related or child.own in entry.related:
            return entry
    return candidates[0] if len(candidates) == 1 else None


def _reading_type(name: str, reading: _Entry | None, types: list[_Entry]) -> _Entry:
    linked = [entry for entry in types if reading and entry.own in reading.related] or types
    if len(linked) != 1:
        raise MetercastError(
            f"{name}: a block of readings has no link to a ReadingType, so its unit is unknown."
        )
    return linked[0]


def _filled(name: str, block: Block, entry: _Entry, about: _Entry) -> Block:
    """Adds an entry's readings to a block. `about` describes them: their ReadingType, or the entry itself."""
    usual_seconds = about.field("intervalLength") or about.field("secondsPerInterval")
    to_unit = 0 if about is entry else _UNITS[about.field("uom", _WATT_HOURS)][1]
    for reading in (found for content in entry.contents for found in content.iterfind("{*}IntervalReading")):
        start, seconds, value = (reading.findtext(f".//{{*}}{tag}") for tag in ("start", "duration", "value"))
        try:
            block.starts.append(int(Decimal(start or "")))
            block.ends.append(block.starts[-1] + int(seconds or usual_seconds))
            power = int(about.field("powerOfTenMultiplier", "0")) + to_unit
            block.values.append(str(Decimal(value).scaleb(power)) if value else None)
        except (ValueError, InvalidOperation, OverflowError):
            raise MetercastError(
                f"{name} entry {block.line}: a reading has start {start!r}, duration {seconds!r} "
                f"and value {value!r}, which are not all numbers."
            ) from None
    return block


def _finest(blocks: list[Block]) -> list[Block]:
    """Drops blocks that give the same energy again, as daily totals or as the net of both directions."""
    blocks = [block for block in blocks if block.values]
    finest = []
    for meter in dict.fromkeys((block.owner, block.meter) for block in blocks):
        own = [block for block in blocks if (block.owner, block.meter) == meter]
        channels = {block.channel for block in own}
        repeated = "net" if "forward" in channels else "reverse" if "net" in channels else None
        own = [block for block in own if block.channel != repeated]
        finest += [block for block in own if block.ends[0] - block.starts[0] <= 3600] or own
    return finest
