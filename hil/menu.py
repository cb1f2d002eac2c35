"""A small firmware menu, which reads the keys and the pointer and draws itself on the HDMI input."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Event

from PIL import ImageDraw, ImageFont
from PIL.Image import Image

from hil import pictures
from hil.evdev import InputEvent
from hil.rig import Rig

SETTINGS = ("Fast boot", "Virtualisation", "Secure boot")
SAVE_BUTTON = (40, 300, 180, 360)
POINTER_MAX = 32767


@dataclass(frozen=True)
class Menu:
    selected: int = 0
    enabled: frozenset[str] = frozenset()
    saved: frozenset[str] | None = None
    x: int = 600
    y: int = 20

    @staticmethod
    def after(events: list[InputEvent]) -> "Menu":
        menu = Menu()
        left, top, right, bottom = SAVE_BUTTON
        for event in events:
            match event:
                case ("KEY_DOWN", 1):
                    menu = replace(menu, selected=(menu.selected + 1) % len(SETTINGS))
                case ("KEY_ENTER", 1):
                    menu = replace(menu, enabled=menu.enabled ^ {SETTINGS[menu.selected]})
                case ("ABS_X", x):
                    menu = replace(menu, x=x * pictures.VGA.width // POINTER_MAX)
                case ("ABS_Y", y):
                    menu = replace(menu, y=y * pictures.VGA.height // POINTER_MAX)
                case ("BTN_LEFT", 1) if left < menu.x < right and top < menu.y < bottom:
                    menu = replace(menu, saved=menu.enabled)
        return menu

    def picture(self) -> Image:
        picture = pictures.blank(colour="#102080")
        draw = ImageDraw.Draw(picture)
        font = ImageFont.load_default(size=28)
        for row, name in enumerate(SETTINGS):
            state = "enabled" if name in self.enabled else "off"
            draw.text((40, 60 + 60 * row), f"{name} is {state}", "white", font)
        draw.text((70, 312), "Save", "white", font)
        status = "Changes kept" if self.saved is not None else f"Editing {SETTINGS[self.selected]}"
        draw.text((40, 410), status, "white", font)
        tip = (self.x, self.y)
        draw.polygon([tip, (self.x + 16, self.y + 16), (self.x, self.y + 24)], "yellow")
        return picture


@contextmanager
def running(rig: Rig) -> Iterator[list[InputEvent]]:
    """Runs the menu, and yields a list that collects its input events while the block runs."""
    received: list[InputEvent] = []
    stop = Event()
    with rig.reading_input() as events, ThreadPoolExecutor() as pool:

        def redraw() -> None:
            shown = Menu()
            while not stop.wait(0.05):
                received[:] = events()
                if (menu := Menu.after(received)) != shown:
                    rig.show(menu.picture())
                    shown = menu

        redrawing = pool.submit(redraw)
        try:
            yield received
        finally:
            stop.set()
        redrawing.result()
