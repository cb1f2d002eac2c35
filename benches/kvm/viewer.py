"""Opens the pages that are measured, each with `probe.js` in it."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, ViewportSize

from stream.recorder import FULL_HD
from stream.service import TOKEN, Service

WINDOW = ViewportSize(width=FULL_HD[0], height=FULL_HD[1])
MIN_SAMPLES = 20
VIDEO, JPEG = ".picture canvas", ".picture img"


@contextmanager
def new_page(browser: Browser) -> Iterator[Page]:
    with browser.new_context(viewport=WINDOW, ignore_https_errors=True) as context:
        context.add_init_script(path=Path(__file__).with_name("probe.js"))
        yield context.new_page()


@contextmanager
def console(browser: Browser, service: Service, picture: str) -> Iterator[Page]:
    """Yields the Screen page over HTTPS, as another machine gets it, once the user has control."""
    url = f"https://127.0.0.1:{service.port}"
    with new_page(browser) as page:
        if picture == JPEG:
            page.add_init_script("delete window.VideoDecoder")
        page.request.post(f"{url}/api/session", data={"token": TOKEN}, headers={"origin": url})
        page.goto(url)
        page.get_by_role("button", name="Take control").click()
        page.get_by_text("You have control").wait_for()
        page.locator(picture).wait_for()
        yield page


def percentiles(milliseconds: Sequence[float]) -> dict[str, object]:
    if len(milliseconds) < MIN_SAMPLES:
        return {"p50": "too few", "p95": "too few"}
    cuts = statistics.quantiles(milliseconds, n=20)
    return {"p50": f"{cuts[9]:.0f} ms", "p95": f"{cuts[18]:.0f} ms"}
