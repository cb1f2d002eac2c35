"""Turns a generated screen into what each network is given and should answer."""

import bisect
import math
import random
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .alphabet import CLASSES, FOREIGN, label, read_as
from .bitmap_fonts import Pixels
from .canvas import SIDE, Box, Line
from .chance import chance

Cells = NDArray[np.float16]
Strip = NDArray[np.int8]

# The engine has these figures too. All but the height are in heights of a capital.
STRIP_HEIGHT = 24
ABOVE, BELOW = 1.35, 0.45
MIN_CONTRAST = 24
# The reader takes a step for every two columns, and gives a letter this many columns after it.
COLUMNS_PER_STEP, LAG = 2, 11
# The part of a line that the finder marks, from the baseline upwards.
BAND_TOP, BAND_BOTTOM = 0.8, 0.15
CELL_WIDTH, CELL_HEIGHT = 4, 2
USUAL_CAP, MIN_CAP = 10, 4.5
REDUCTION = 4

MAX_STRIP_WIDTH = 384
# A letter may be given this many columns too early or too late.
LEEWAY = 3


class Transcript(NamedTuple):
    classes: list[int]
    # Each row has a class, the first step at which it may be given, and the step after the last.
    windows: NDArray[np.int16]
    # A run of foreign letters is one class, which must be given at each of these steps. If the
    # reader could choose a step, it would spread its score too thinly over all of them.
    foreign_steps: list[int]


def transcript(text: str, columns: list[float]) -> Transcript:
    """The windows tie each letter to its place, from which the engine finds a word's box."""

    def step(column: float) -> int:
        return int((column + LAG) // COLUMNS_PER_STEP)

    letters = list(zip(map(read_as, text), pairwise(columns), strict=True))
    windows = [
        (CLASSES[letter[0]], step(left - LEEWAY), step(right + LEEWAY) + 1)
        for letter, (left, right) in letters
    ]
    foreign = {
        at
        for it, (left, right) in letters
        if it == FOREIGN
        for at in range(step(left), step(right))
    }
    inner = [at for at in foreign if at - 1 in foreign and at + 1 in foreign]
    return Transcript(label(text), np.array(windows, np.int16), inner)


def cells(lines: list[Line]) -> Cells:
    """Returns the finder's three answers for each cell."""
    wanted = np.zeros((3, SIDE // CELL_HEIGHT, SIDE // CELL_WIDTH), np.float16)
    for line in lines:
        top = max(0, round((line.baseline - BAND_TOP * line.cap) / CELL_HEIGHT))
        bottom = max(top + 1, round((line.baseline - BAND_BOTTOM * line.cap) / CELL_HEIGHT))
        left = max(0, round(line.edges[0] / CELL_WIDTH))
        area = wanted[:, top:bottom, left : max(left + 1, round(line.edges[-1] / CELL_WIDTH))]
        centres = CELL_HEIGHT * (top + np.arange(area.shape[1])[:, None] + 0.5)
        area[0], area[1] = 1, math.log(line.cap / USUAL_CAP)
        area[2] = (line.baseline - centres) / line.cap
    return wanted


def reduced(picture: Pixels, lines: list[Line]) -> tuple[Pixels, Cells]:
    """Fills a screen with small copies of it, as in the engine's search for very large text."""
    small = np.asarray(Image.fromarray(picture).reduce(REDUCTION))
    scaled = (line.scaled(1 / REDUCTION) for line in lines)
    wanted = cells([line for line in scaled if line.cap >= MIN_CAP])
    wanted = wanted[:, : wanted.shape[1] // REDUCTION, : wanted.shape[2] // REDUCTION]
    return np.tile(small, (REDUCTION, REDUCTION)), np.tile(wanted, (REDUCTION, REDUCTION))


def tile(picture: Pixels, wanted: Cells, width: int, height: int) -> tuple[Pixels, Cells]:
    """Cuts the same part out of a screen and out of its cells."""
    x, y = (CELL_WIDTH * random.randint(0, (SIDE - it) // CELL_WIDTH) for it in (width, height))
    rows = np.s_[y // CELL_HEIGHT : (y + height) // CELL_HEIGHT]
    columns = np.s_[x // CELL_WIDTH : (x + width) // CELL_WIDTH]
    return picture[y : y + height, x : x + width], wanted[:, rows, columns]


def strip(picture: Pixels, box: Box, stretch: float = 1) -> Strip:
    """Cuts out a line as the engine does: paper is 0, and the strongest ink is 127."""
    left, top = max(0, box.left), max(0, box.top)
    inside = picture[top : box.bottom, left : box.right]
    if not inside.size:
        return np.zeros((STRIP_HEIGHT, 8), np.int8)
    paper = int(np.median(inside[::2, ::2]))
    piece = Image.new("L", (box.width, box.height), paper)
    piece.paste(Image.fromarray(inside), (left - box.left, top - box.top))
    size = (max(4, round(box.width * STRIP_HEIGHT / box.height * stretch)), STRIP_HEIGHT)
    ink = np.asarray(piece.resize(size, Image.Resampling.BILINEAR), np.float32) - paper
    gain = math.copysign(127 / max(float(np.abs(ink).max()), MIN_CONTRAST), ink.mean())
    return (ink * gain).astype(np.int8)


def framed(left: float, right: float, baseline: float, cap: float) -> Box:
    top, bottom = round(baseline - ABOVE * cap), round(baseline + BELOW * cap)
    return Box(round(left), top, max(round(right), round(left) + 2), max(bottom, top + 2))


def line_example(picture: Pixels, line: Line) -> tuple[Strip, Transcript]:
    """Returns a line or a part of one, framed as loosely as the finder frames it."""
    looseness = 1.6 if len(line.text) < 5 or chance(0.15) else 0.8
    cap = line.cap * math.exp(looseness * random.triangular(-0.14, 0.14))
    baseline = line.baseline + looseness * random.triangular(-0.12, 0.12) * cap
    stretch, edges = random.triangular(0.85, 1.25, 1), line.edges
    room = (MAX_STRIP_WIDTH - 32) * (ABOVE + BELOW) * cap / STRIP_HEIGHT / stretch
    latest = bisect.bisect_left(edges, edges[-1] - room)
    first = min(random.choice((0, latest, random.randint(0, latest))), len(line.text) - 1)
    last = max(first + 1, bisect.bisect_right(edges, edges[first] + room) - 1)
    left = edges[first] - random.uniform(0.1, 1) * cap * (first == 0)
    right = edges[last] + random.uniform(0.1, 1) * cap * (last == len(line.text))
    if first == 0 and chance(0.3):
        left = min(left, edges[0] - line.icon_reach * random.uniform(0.4, 1.1))
    box = framed(left, right, baseline, cap)
    cut = strip(picture, box, stretch)
    columns = [(edge - box.left) * cut.shape[1] / box.width for edge in edges[first : last + 1]]
    return cut, transcript(line.text[first:last], columns)


def strips(
    picture: Pixels, lines: list[Line], icons: list[Box]
) -> Iterator[tuple[Strip, Transcript]]:
    """Yields each line with its text, and now and then an icon, which has none."""
    for line in lines:
        yield line_example(picture, line)
    for icon in random.sample(icons, min(len(icons), random.randint(0, 2))):
        baseline, cap = icon.top + 0.85 * icon.height, icon.height * random.uniform(0.55, 0.8)
        box = framed(icon.left - 3, icon.right + 3, baseline, cap)
        yield strip(picture, box), transcript("", [])
