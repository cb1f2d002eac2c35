"""Captures pages in Chromium. The ground truth is the DOM's visible text."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from playwright.sync_api import ViewportSize, sync_playwright

from .screen import Screen, wait_until_stable

HERE = Path(__file__).parent
DASHBOARD = (HERE / "dashboard.html").as_uri()
# Each display has a width, a height and a device pixel ratio.
LAPTOP = (1280, 720, 1)
FULL_HD = (1536, 864, 1.25)
FOUR_K = (1920, 1080, 2)
PHONE = (412, 820, 2.5)

# Each page has a name, a URL, a display, a theme and its selected item.
PAGES: tuple[tuple[str, str, tuple[int, int, float], Literal["light", "dark"], str | None], ...] = (
    ("dashboard-light", DASHBOARD, LAPTOP, "light", "Release channels"),
    ("dashboard-dark", DASHBOARD, LAPTOP, "dark", "Release channels"),
    ("chromium-version", "chrome://version", FULL_HD, "light", None),
    ("chromium-settings", "chrome://settings/appearance", LAPTOP, "light", "Appearance"),
    ("chromium-privacy-4k", "chrome://settings/privacy", FOUR_K, "dark", "Privacy and security"),
    ("chromium-flags-phone", "chrome://flags", PHONE, "light", "Available"),
    ("folder-listing", "file:///usr/share/fonts/truetype/liberation/", LAPTOP, "dark", None),
    ("manual", "file:///usr/share/doc/base-passwd/users-and-groups.html", LAPTOP, "light", None),
)


def capture(folder: Path) -> Iterator[Screen]:
    script = (HERE / "visible_words.js").read_text()
    with sync_playwright() as playwright:
        for name, address, (width, height, scale), theme, selected in PAGES:
            # Chromium's own pages need a profile. An empty path gives a temporary one.
            with playwright.chromium.launch_persistent_context(
                "",
                executable_path=shutil.which("chromium"),
                viewport=ViewportSize(width=width, height=height),
                device_scale_factor=scale,
                color_scheme=theme,
                offline=True,
            ) as browser:
                page = browser.new_page()
                page.goto(address)
                text = wait_until_stable(partial(page.evaluate, script))
                page.screenshot(path=folder / f"{name}.png")
            yield Screen(name, "Browser", text, selected)
