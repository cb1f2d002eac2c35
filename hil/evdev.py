"""Parses the Linux input events that the computer's kernel makes from USB reports."""

import re
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

INPUT_EVENT = struct.Struct("16xHHi")
PREFIXES = {1: ("KEY", "BTN"), 2: ("REL",), 3: ("ABS",)}
EV_KEY = 1
KEY_REPEAT = 2


class InputEvent(NamedTuple):
    name: str
    """The kernel's name for the code, such as KEY_A, BTN_LEFT, REL_X or ABS_Y."""
    value: int
    """For a key, 1 is down and 0 is up."""


def parse(records: bytes) -> list[InputEvent]:
    """Parses raw events, without sync markers and the computer's own key repeats."""
    whole = records[: len(records) - len(records) % INPUT_EVENT.size]
    return [
        InputEvent(_names()[kind, code], value)
        for kind, code, value in INPUT_EVENT.iter_unpack(whole)
        if kind in PREFIXES and (kind, value) != (EV_KEY, KEY_REPEAT)
    ]


def keystrokes(events: list[InputEvent]) -> list[str]:
    """Returns each key press with the keys held at that time, as in ["LEFTSHIFT+H", "I"]."""
    found = []
    for index, event in enumerate(events):
        if event.name.startswith("KEY_") and event.value and not _is_modifier(event.name):
            keys = held_keys(events[: index + 1])
            found.append("+".join(key.removeprefix("KEY_") for key in keys))
    return found


def held_keys(events: list[InputEvent]) -> list[str]:
    """Returns the keys that are down after these events, in the order they were pressed."""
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
