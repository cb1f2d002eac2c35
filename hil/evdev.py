"""Linux input events, as the computer's kernel makes them from USB reports."""

import re
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

RECORD = struct.Struct("16xHHi")
PREFIXES = {1: ("KEY", "BTN"), 2: ("REL",), 3: ("ABS",)}
KEY, REPEAT = 1, 2


class InputEvent(NamedTuple):
    name: str
    """As in the kernel: KEY_A, BTN_LEFT, REL_X, ABS_Y."""
    value: int
    """For a key, 1 is down and 0 is up."""


def parse(records: bytes) -> list[InputEvent]:
    """Leaves out markers, and the repeats that the computer makes up itself."""
    whole = records[: len(records) - len(records) % RECORD.size]
    return [
        InputEvent(_names()[kind, code], value)
        for kind, code, value in RECORD.iter_unpack(whole)
        if kind in PREFIXES and (kind, value) != (KEY, REPEAT)
    ]


def strokes(events: list[InputEvent]) -> list[str]:
    """Each key that went down, with those held then: ["LEFTSHIFT+H", "I"]."""
    found = []
    for index, event in enumerate(events):
        if event.name.startswith("KEY_") and event.value and not _is_modifier(event.name):
            keys = held(events[: index + 1])
            found.append("+".join(key.removeprefix("KEY_") for key in keys))
    return found


def held(events: list[InputEvent]) -> list[str]:
    """The keys that are down after these events, in the order in which they went down."""
    down: list[str] = []
    for name, value in events:
        if name.startswith("KEY_"):
            down = [key for key in down if key != name] + [name] * value
    return down


def _is_modifier(name: str) -> bool:
    return name.endswith(("SHIFT", "CTRL", "ALT", "META"))


@cache
def _names() -> dict[tuple[int, int], str]:
    header = Path("/usr/include/linux/input-event-codes.h").read_text()
    defined = re.findall(r"#define\s+(([A-Z]+)_\w+)\s+(0x[0-9a-f]+|\d+)\b", header)
    return {
        (kind, int(code, 0)): name
        for name, prefix, code in defined
        for kind, prefixes in PREFIXES.items()
        if prefix in prefixes
    }
