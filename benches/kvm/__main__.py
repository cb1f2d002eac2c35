"""Prints the console's latency and cost as Markdown tables."""

import argparse
import os
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from . import echo, paint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    binary = parser.parse_args().binary.resolve()
    if not os.access(binary, os.X_OK):
        parser.error(f"there is no program at {binary}")
    with sync_playwright() as it, it.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        print(f"Chromium {browser.version}, {os.cpu_count()} cores.")
        paint.measure(binary, browser)
        echo.measure(binary, browser)


if __name__ == "__main__":
    main()
