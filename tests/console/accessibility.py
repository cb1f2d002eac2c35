"""Checks a page's accessibility and layout, at several sizes and in both themes."""

from axe_playwright_python.sync_playwright import Axe

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}
LANDSCAPE = {"width": 740, "height": 360}
OVERFLOW = "[document.documentElement, document.querySelector('main')].some((it) => it.scrollWidth > it.clientWidth)"


def assert_usable(page, views=((PHONE, "dark"), (DESKTOP, "light"))):
    """Asserts that axe finds no violation of any impact, and that nothing scrolls sideways."""
    for size, scheme in views:
        page.set_viewport_size(size)
        page.evaluate("(scheme) => (document.documentElement.style.colorScheme = scheme)", scheme)
        found = Axe().run(page)
        assert not found.violations_count, f"{page.url}, {size}, {scheme}: {found.generate_report()}"
        assert not page.evaluate(OVERFLOW), f"{page.url}, {size}"
