"""Loads the fonts, icons, wallpapers and text for generated screens from Debian packages."""

import random
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

from . import bitmap_fonts, corpus, outline_fonts
from .bitmap_fonts import BitmapFont, Pixels
from .outline_fonts import OutlineFont

ICON_SIDE = 32


@dataclass
class Assets:
    bitmap_fonts: list[BitmapFont]
    outline_fonts: list[OutlineFont]
    fallback_fonts: list[OutlineFont]
    # Icons and pointers have two channels: luma and alpha.
    icons: list[Pixels]
    pointers: list[Pixels]
    wallpapers: list[Pixels]
    corpus: corpus.Corpus


def icons(root: Path) -> Iterator[Pixels]:
    # An icon that shows letters would teach the networks to ignore letters.
    files = [
        path
        for path in sorted((root / "usr/share/icons").rglob("*.png"))
        if not path.is_symlink()
        and re.search("/(16|22|32)x", str(path))
        and not re.search("format-|text|font|char|math", path.name)
    ]
    for path in random.sample(files, 2000):
        picture = Image.open(path).convert("RGBA").convert("LA")
        yield np.array(picture.resize((ICON_SIDE, ICON_SIDE), Image.Resampling.LANCZOS))
    for name in ("fontawesome-webfont.ttf", "MaterialIcons-Regular.ttf"):
        path = next(it for it in root.rglob(name) if it.is_file())
        font = ImageFont.truetype(path, ICON_SIDE - 4)
        codes = [code for code in TTFont(path).getBestCmap() if code >= 0xE000]
        for code in random.sample(codes, min(650, len(codes))):
            picture = Image.new("LA", (ICON_SIDE, ICON_SIDE))
            centre = (ICON_SIDE / 2, ICON_SIDE / 2)
            ImageDraw.Draw(picture).text(centre, chr(code), (0, 255), font, anchor="mm")
            yield np.array(picture)


def pointers(root: Path) -> Iterator[Pixels]:
    """Yields the first picture of some Xcursor files."""
    for theme in ("DMZ-White", "DMZ-Black", "Adwaita"):
        for name in ("left_ptr", "xterm", "hand2"):
            data = (root / "usr/share/icons" / theme / "cursors" / name).read_bytes()
            (start,) = struct.unpack_from("<I", data, 24)
            width, height = struct.unpack_from("<2I", data, start + 16)
            bgra = np.frombuffer(data, np.uint8, 4 * width * height, start + 36)
            yield bgra.reshape(height, width, 4)[..., [1, 3]]


def wallpapers(root: Path) -> Iterator[Pixels]:
    for path in sorted((root / "usr/share/backgrounds").rglob("*.jpg")):
        picture = Image.open(path).convert("L")
        picture.thumbnail((1400, 1400))
        yield np.array(picture)


def load(root: Path) -> Assets:
    return Assets(
        bitmap_fonts=list(bitmap_fonts.load(root)),
        outline_fonts=list(outline_fonts.load(root)),
        fallback_fonts=outline_fonts.fallbacks(root),
        icons=list(icons(root)),
        pointers=list(pointers(root)),
        wallpapers=list(wallpapers(root)),
        corpus=corpus.load(root),
    )
