"""Defines the characters that the reader can output. The engine reads the same alphabet file."""

import re
from pathlib import Path

WEIGHTS = Path(__file__).parent.parent / "weights"
ALPHABET = (WEIGHTS / "alphabet.txt").read_text("utf-8").removesuffix("\n")
# Class 0 is the CTC blank.
CLASSES = {letter: number + 1 for number, letter in enumerate(ALPHABET)}
# The reader outputs this for a run of letters outside its alphabet, which Tesseract then reads.
FOREIGN = "\ufffd"
# These are drawn as themselves, and labelled as what a user would type.
FOLDED = {
    "\u2018": "'",
    "\u2019": "'",
    "“": '"',
    "”": '"',
    "„": '"',
    "\u2013": "-",
    "—": "-",
    "\u2212": "-",
    "…": "...",
    "·": "•",
}
DRAWABLE = frozenset(ALPHABET.replace(FOREIGN, "") + "".join(FOLDED))


def read_as(letter: str) -> str:
    return FOLDED.get(letter, letter) if letter in DRAWABLE else FOREIGN


def label(text: str) -> list[int]:
    """Returns the classes that the reader should output for the text."""
    known = "".join(map(read_as, " ".join(text.split())))
    return [CLASSES[it] for it in re.sub(f"{FOREIGN}+", FOREIGN, known)]
