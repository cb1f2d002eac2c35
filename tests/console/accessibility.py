"""Checks a page's accessibility and layout, at both sizes and in both themes."""

from axe_playwright_python.sync_playwright import Axe

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}
OVERFLOW = "[document.documentElement, document.querySelector('main')].some((it) => it.scrollWidth > it.clientWidth)"


def assert_usable(page):
    """Asserts that axe finds no violation of any impact, and that nothing scrolls sideways."""
    for size, scheme in [(PHONE, "dark"), (DESKTOP, "light")]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page)
        assert not found.violations_count, f"{size}, {scheme}: {found.generate_report()}"
        assert not page.evaluate(OVERFLOW), size
