"""Extracts the bitmap fonts of firmware, boot loaders, consoles and X11 from their files."""

import gzip
import io
import lzma
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from .alphabet import DRAWABLE

Pixels = NDArray[np.uint8]


class Glyph(NamedTuple):
    coverage: Pixels
    left: int
    top: int  # This is measured downwards from the baseline.
    advance: float


@dataclass
class BitmapFont:
    glyphs: dict[str, Glyph]
    weight: float  # This is the font's sampling weight.


def render(font: ImageFont.FreeTypeFont, text: str, mode: str) -> Glyph:
    mask, (left, top) = font.getmask2(text, mode=mode, anchor="ls")
    coverage = np.frombuffer(bytes(mask), np.uint8).reshape(mask.size[::-1])
    return Glyph(coverage, left, top, font.getlength(text, mode=mode))


def from_freetype(source: bytes, size: int) -> dict[str, Glyph]:
    font = ImageFont.truetype(io.BytesIO(source), size, layout_engine=ImageFont.Layout.BASIC)
    missing = render(font, "\uf8f0", "1").coverage.tobytes()
    glyphs = {letter: render(font, letter, "1") for letter in sorted(DRAWABLE)}
    return {it: glyph for it, glyph in glyphs.items() if it == " " or glyph[0].tobytes() != missing}


def from_cells(cells: dict[str, bytes], width: int) -> dict[str, Glyph]:
    """Unpacks glyphs that have one bit per pixel, with rows padded to whole bytes."""

    def unpack(cell: bytes) -> Pixels:
        bits = np.unpackbits(np.frombuffer(cell, np.uint8)).reshape(-1, (width + 7) // 8 * 8)
        return bits[:, :width] * np.uint8(255)

    baseline = int(np.nonzero(unpack(cells["H"]).any(1))[0][-1]) + 1
    # A console font reuses a glyph for letters that only resemble it, which gives wrong labels.
    ascii_cells = {cell for letter, cell in cells.items() if letter.isascii()}
    return {
        letter: Glyph(unpack(cell), 0, -baseline, width)
        for letter, cell in cells.items()
        if letter in DRAWABLE
        and (letter.isascii() or "Ѐ" <= letter <= "ӿ" or cell not in ascii_cells)
    }


def from_psf(data: bytes) -> dict[str, Glyph]:
    """Reads either version of the Linux console's format. A font with no table is ASCII."""
    if data[:2] == b"\x36\x04":
        start = 4
        count = 512 if data[2] & 1 else 256
        size = data[3]
        width = 8
        table = data[start + count * size :].decode("utf-16-le", "ignore").split("\uffff")
    else:
        _, _, start, _, count, size, _, width = struct.unpack("<8I", data[:32])
        entries = data[start + count * size :].split(b"\xff")
        table = [entry.split(b"\xfe")[0].decode() for entry in entries]
    if len(table) < count:
        table = [chr(code) for code in range(127)]
    cells = {
        letter: data[start + number * size :][:size]
        for number, letters in enumerate(table[:count])
        for letter in letters
    }
    return from_cells(cells, width)


def from_vga_bios(rom: bytes, smiley: str) -> dict[str, Glyph]:
    """Finds a table of code page 437 by its second glyph, which is given in hex."""
    height = len(smiley) // 2
    start = rom.index(bytes.fromhex(smiley)) - height
    letters = {code: bytes([code]).decode("cp437") for code in range(32, 127)}
    letters |= {0x18: "↑", 0x19: "↓", 0x1A: "→", 0x1B: "←", 0xF8: "°"}
    return from_cells(
        {it: rom[start + code * height :][:height] for code, it in letters.items()}, 8
    )


def from_edk2(image: bytes) -> dict[str, Glyph]:
    """Finds the EFI_NARROW_GLYPH table, 22 bytes an entry, in the firmware's LZMA volume."""
    volume = lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(
        image[image.index(b"\x5d\x00\x00\x00\x01") :]
    )
    table = re.search(rb" \0\0\0{19}!\0\0.{19}\"\0\0", volume, re.DOTALL)
    if not table:
        raise ValueError("the firmware has no table of glyphs")
    cells = {}
    for code, attributes, cell in struct.iter_unpack("<HB19s", volume[table.start() :][: 22 * 256]):
        if attributes or not code:
            break
        cells[chr(code)] = cell
    return from_cells(cells, 8)


def from_pcf(source: bytes) -> dict[str, Glyph]:
    """Tries each size, because FreeType opens a PCF font only at its own size."""
    for size in range(8, 25):
        try:
            return from_freetype(source, size)
        except OSError:
            continue
    return {}


def load(root: Path) -> Iterator[BitmapFont]:
    rom = (root / "usr/share/seabios/vgabios-stdvga.bin").read_bytes()
    yield BitmapFont(from_vga_bios(rom, "00007e81a58181bd9981817e00000000"), 12)
    yield BitmapFont(from_vga_bios(rom, "7e81a581bd99817e"), 0.6)
    yield BitmapFont(from_edk2((root / "usr/share/ovmf/OVMF.fd").read_bytes()), 9)
    yield BitmapFont(from_freetype(next(root.rglob("unifont.[ot]tf")).read_bytes(), 16), 6)
    for path in sorted(root.rglob("Px_*.ttf")):
        if re.search(r"VGA[89]\.|EGA[89]\.|ISO|MDA|[89]x1[46]\.|PS2thin1|SquarePx", path.name):
            weight = 2 if "IBM_VGA" in path.name else 0.25
            yield BitmapFont(from_freetype(path.read_bytes(), 16), weight)
        elif re.search(r"(IBM|AMI|Phoenix)_BIOS\.", path.name):
            yield BitmapFont(from_freetype(path.read_bytes(), 8), 0.2)
    consoles = r"Uni[23]-|default8x|lat[19][wu]?-(08|1\d)|lat(2|arcyrheb)-sun|spleen-(8|12|16)"
    for path in sorted(root.rglob("*.psf*.gz")):
        if re.match(consoles, path.name):
            common = re.search("VGA16|Fixed16|sun|default8x16|Terminus(Bold)?(16|32)", path.name)
            yield BitmapFont(from_psf(gzip.decompress(path.read_bytes())), 0.8 if common else 0.1)
    for path in sorted(root.rglob("*.pcf.gz")):
        if re.match(r"(\d+x\d\dB?|(helv|cour|luRS|luBS|lutRS)[RB]?(08|10|12|14))\.pcf", path.name):
            glyphs = from_pcf(gzip.decompress(path.read_bytes()))
            if {"H", "i", "W"} <= glyphs.keys():
                yield BitmapFont(glyphs, 2 if path.name == "6x13.pcf.gz" else 0.2)
