#!/usr/bin/env python3
"""Makes the layout tables beside this file from XKB, and reads keyboard reports as XKB would.

    xkb.py generate        rewrite the tables
    xkb.py read LAYOUT     print the text that the reports on stdin (hex, one a line) would type

Needs libxkbcommon, xkb-data and the Compose files of libx11-data. Exits with 77 without them.
"""

from __future__ import annotations

import ctypes
import os
import string
import sys
from collections.abc import Iterator
from ctypes import c_char_p, c_int, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

LAYOUTS = {"us": "us", "uk": "gb", "de": "de", "fr": "fr"}

# Linux key codes of the USB usages 0x04 (A) to 0x38 (slash), and of the modifier bits.
KEY_CODES = dict(enumerate([
    30, 48, 46, 32, 18, 33, 34, 35, 23, 36, 37, 38, 50, 49, 24, 25, 16, 19, 31, 20, 22, 47, 17, 45, 21, 44,
    2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 28, 1, 14, 15, 57, 12, 13, 26, 27, 43, 43, 39, 40, 41, 51, 52, 53,
], start=0x04))  # fmt: skip
FIRST_DIGIT, ISO_KEY = 0x1E, 0x64
KEY_CODES[ISO_KEY] = 86
SHIFT, ALT_GR = 0x02, 0x40
MODIFIER_CODES = {SHIFT: 42, ALT_GR: 100}
XKB_OFFSET = 8
NOTHING, COMPOSING, COMPOSED = 0, 1, 2
# Dead keys reach far into Unicode. Beyond Latin Extended-A, few systems agree on the result.
LAST_COMPOSED = "\u017f"


class Stroke(NamedTuple):
    modifiers: int
    usage: int


def missing(what: str) -> None:
    print(f"{what} is not installed", file=sys.stderr)
    sys.exit(77)


class Keyboard:
    """A computer's idea of a keyboard: a keymap, the keys that are down, and a pending dead key."""

    def __init__(self, layout: str) -> None:
        try:
            self._library = ctypes.CDLL("libxkbcommon.so.0")
        except OSError:
            missing("libxkbcommon")
        # The system's rules, not this user's.
        os.environ["XCOMPOSEFILE"] = "/usr/share/X11/locale/en_US.UTF-8/Compose"
        no_environment_names = 2
        context = self._new("context_new", no_environment_names)
        names = (c_char_p * 5)(b"evdev", b"pc105", LAYOUTS[layout].encode(), b"", b"")
        self._state = self._new("state_new", self._new("keymap_new_from_names", context, names, 0))
        table = self._new("compose_table_new_from_locale", context, b"en_US.UTF-8", 0)
        self._compose = self._new("compose_state_new", table, 0)

    def _call(self, name: str, *arguments: object, returns: Any = c_int) -> Any:
        function = getattr(self._library, f"xkb_{name}")
        function.restype = returns
        return function(*arguments)

    def _new(self, name: str, *arguments: object) -> c_void_p:
        made = c_void_p(self._call(name, *arguments, returns=c_void_p))
        if not made:
            missing(f"the data for xkb_{name}")
        return made

    def _text(self, name: str, *arguments: object) -> str:
        buffer = ctypes.create_string_buffer(64)
        self._call(name, *arguments, buffer, ctypes.c_size_t(len(buffer)))
        return buffer.value.decode()

    def set_key(self, code: int, down: bool) -> str:
        """Moves one key, and returns the text that this types."""
        key, text = code + XKB_OFFSET, ""
        if down:
            symbol = self._call("state_key_get_one_sym", self._state, key)
            self._call("compose_state_feed", self._compose, symbol)
            status = self._call("compose_state_get_status", self._compose)
            if status == COMPOSED:
                text = self._text("compose_state_get_utf8", self._compose)
            elif status == NOTHING:
                text = self._text("state_key_get_utf8", self._state, key)
            if status != COMPOSING:
                self._call("compose_state_reset", self._compose)
        self._call("state_update_key", self._state, key, int(down))
        return text

    def awaits_more(self) -> bool:
        return bool(self._call("compose_state_get_status", self._compose) == COMPOSING)

    def type(self, *strokes: Stroke) -> str:
        self._call("compose_state_reset", self._compose)
        text = ""
        for stroke in strokes:
            codes = key_codes(stroke.modifiers, [stroke.usage])
            text += "".join(self.set_key(code, True) for code in codes)
            for code in reversed(codes):
                self.set_key(code, False)
        return text


def key_codes(modifiers: int, usages: list[int]) -> list[int]:
    held = [code for bit, code in MODIFIER_CODES.items() if modifiers & bit]
    return held + [KEY_CODES[usage] for usage in usages if usage]


def candidates(layout: str) -> Iterator[tuple[str, tuple[Stroke, ...]]]:
    """Every way to type something, the simplest first."""
    keyboard = Keyboard(layout)
    # A US keyboard has neither AltGr nor the key beside the left Shift.
    levels = [0, SHIFT] if layout == "us" else [0, SHIFT, ALT_GR, ALT_GR | SHIFT]
    usages = [usage for usage in KEY_CODES if usage != ISO_KEY or layout != "us"]
    # XKB repeats some symbols on letter keys. The one printed on a key cap is on the other keys.
    usages.sort(key=lambda usage: usage < FIRST_DIGIT)
    strokes = [Stroke(modifiers, usage) for modifiers in levels for usage in usages]
    bases, dead_keys = [], []
    for stroke in strokes:
        text = keyboard.type(stroke)
        if keyboard.awaits_more():
            dead_keys.append(stroke)
        elif text and text in string.ascii_letters + " ":
            bases.append(stroke)
        yield text, (stroke,)
    for dead_key in dead_keys:
        for base in [*bases, dead_key]:
            if (text := keyboard.type(dead_key, base)) <= LAST_COMPOSED:
                yield text, (dead_key, base)


def generate() -> None:
    for layout in LAYOUTS:
        table: dict[str, tuple[Stroke, ...]] = {}
        for text, strokes in candidates(layout):
            if len(text) == 1 and text.isprintable():
                table.setdefault(text, strokes)
        lines = ["Made by xkb.py. A character, then modifiers and USB usage of each stroke, in hex."]
        for character, strokes in sorted(table.items()):
            lines.append(" ".join([character, *(bytes(stroke).hex() for stroke in strokes)]))
        Path(__file__).with_name(f"{layout}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def read(layout: str) -> None:
    keyboard = Keyboard(layout)
    held: list[int] = []
    for line in sys.stdin.readlines():
        modifiers, _reserved, *usages = bytes.fromhex(line)
        now = key_codes(modifiers, usages)
        for code in [*held, *now]:
            if (code in now) != (code in held):
                sys.stdout.buffer.write(keyboard.set_key(code, code in now).replace("\r", "\n").encode())
        held = now


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["generate"]:
            generate()
        case ["read", name] if name in LAYOUTS:
            read(name)
        case _:
            sys.exit(__doc__)
