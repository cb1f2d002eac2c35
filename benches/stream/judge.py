"""Decides whether a reading holds a text, and runs Tesseract for the baselines."""

import os
import re
from pathlib import Path

from screens.screen import run


def squeeze(text: str) -> str:
    """Removes white space, since a screen breaks lines anywhere, and folds typographic quotes."""
    return re.sub(r"\s", "", text).translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))


def position(message: str, reading: str) -> int | None:
    """Returns where the whole message starts, with at most one character wrong or missing."""
    text = squeeze(message)
    variants = (f"{re.escape(text[:at])}.?{re.escape(text[at + 1 :])}" for at in range(len(text)))
    found = re.search("|".join(variants), squeeze(reading))
    return found.start() if found else None


def holds(reading: str, message: str) -> bool:
    return position(message, reading) is not None


def exact_lines(lines: list[str], reading: str) -> list[int]:
    """Returns the position of each line that was read with every character."""
    text = squeeze(reading)
    return [at for line in lines if (at := text.find(squeeze(line))) >= 0]


def tesseract(picture: Path, mode: int) -> str:
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    return run("tesseract", picture, "-", "--psm", str(mode), "-c", "debug_file=/dev/null", env=environment)
