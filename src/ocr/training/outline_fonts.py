"""Loads the outline fonts of desktops, phones and browsers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fontTools.ttLib import TTFont

# This maps a pattern for a family's file names to its sampling weight. Most screens use a
# sans-serif.
FAMILIES = {
    r"DejaVuSans(Condensed)?(-|\.)": 5,
    "LiberationSans": 7,
    "NotoSans-": 6,
    "OpenSans-": 7,
    "Roboto(Condensed)?-": 6,
    "Cantarell": 4,
    "Inter-": 6,
    "tahoma": 4,
    "Lato-": 2,
    "Carlito": 3,
    "NimbusSans": 3,
    "ClearSans": 2,
    "Oxygen-": 2,
    "PT[SNC]": 2,
    "Manrope|Karla-|Cabin|Quicksand|Sora-": 5,
    "LeagueSpartan|ComicNeue|Play-|Andika": 2,
    "Go-(R|B|Me|I)|B612-|Gillius|URWGothic|FreeSans": 5,
    "LiberationSerif": 2,
    "DejaVuSerif|NotoSerif-|Caladea": 3,
    "RobotoSlab|P052|C059": 1.5,
    "DejaVuSansMono": 5,
    "LiberationMono": 3,
    "NotoSansMono-|NotoMono": 3,
    "JetBrainsMono-": 2,
    "FiraCode|Hack-": 2,
    "Inconsolata": 2,
    "NimbusMono": 1.5,
    "Go-Mono|PTM|Anonymous Pro[ .]|mononoki|OxygenMono|FantasqueSansMono-R": 3,
}
EXCLUDED_STYLES = (
    "Thin|Hairline|ExtraLight|Black|Heavy|ExtraBold|Math|(Light|Medium|Semi[bB]old)Italic"
)
# These fonts cover the scripts outside the alphabet.
FALLBACKS = r"wqy-microhei|ipagp|NanumGothic\.|NotoSans(Arabic|Hebrew|Thai|Devanagari|)-Regular"


@dataclass
class OutlineFont:
    path: Path
    letters: frozenset[str]
    is_monospaced: bool
    weight: float  # This is the font's sampling weight.


def describe(path: Path, weight: float) -> OutlineFont:
    font = TTFont(path, fontNumber=0)
    names = font.getBestCmap()
    widths = {font["hmtx"][names.get(ord(letter), ".notdef")][0] for letter in "iW"}
    return OutlineFont(path, frozenset(map(chr, names)), len(widths) == 1, weight)


def weight_in_family(path: Path) -> float:
    if re.search("Italic|Oblique", path.name):
        return 0.08
    return 0.35 if re.search("[bB]old|Light|Medium|bd", path.name) else 1


def files(root: Path) -> list[Path]:
    paths = (it for it in sorted(root.rglob("*.[ot]t[fc]")) if not it.is_symlink())
    return list({it.stem: it for it in paths if not re.search(EXCLUDED_STYLES, it.name)}.values())


def load(root: Path) -> Iterator[OutlineFont]:
    paths = files(root)
    for family, weight in FAMILIES.items():
        fractions = {path: weight_in_family(path) for path in paths if re.match(family, path.name)}
        for path, fraction in fractions.items():
            yield describe(path, weight * fraction / sum(fractions.values()))


def fallbacks(root: Path) -> list[OutlineFont]:
    return [describe(path, 1) for path in files(root) if re.match(FALLBACKS, path.name)]
