"""Turns a generated screen into the inputs and targets of each network."""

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
from .canvas import SIDE, Box, TextLine
from .sampling import chance

Cells = NDArray[np.float16]
Strip = NDArray[np.int8]

# The engine has the same constants. ABOVE and BELOW are in cap heights.
STRIP_HEIGHT = 24
ABOVE, BELOW = 1.35, 0.45
MIN_CONTRAST = 24
# The reader has one step for every two columns, and emits a letter LAG columns after its position.
COLUMNS_PER_STEP = 2
LAG = 11
# The finder marks this band of a line, in cap heights above the baseline.
BAND_TOP, BAND_BOTTOM = 0.8, 0.15
CELL_WIDTH, CELL_HEIGHT = 4, 2
REFERENCE_CAP_HEIGHT = 10
MIN_CAP_HEIGHT = 4.5
DOWNSCALE = 4

MAX_STRIP_WIDTH = 384
# A letter may be emitted this many columns early or late.
TOLERANCE = 3


class Transcript(NamedTuple):
    classes: list[int]
    # Each row has a class, the first step at which it may be emitted, and the step after the last.
    windows: NDArray[np.int16]
    # A run of foreign letters is one class, which must be emitted at each of these steps. If the
    # reader could choose a step, it would spread its score too thinly over all of them.
    foreign_steps: list[int]


def transcript(text: str, columns: list[float]) -> Transcript:
    """Builds the CTC target.

    Its windows tie each letter to its position, from which the engine finds a word's box.
    """

    def step(column: float) -> int:
        return int((column + LAG) // COLUMNS_PER_STEP)

    letters = list(zip(map(read_as, text), pairwise(columns), strict=True))
    windows = [
        (CLASSES[letter[0]], step(left - TOLERANCE), step(right + TOLERANCE) + 1)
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


def cells(lines: list[TextLine]) -> Cells:
    """Returns the finder's three targets for each cell."""
    target = np.zeros((3, SIDE // CELL_HEIGHT, SIDE // CELL_WIDTH), np.float16)
    for line in lines:
        top = max(0, round((line.baseline - BAND_TOP * line.cap_height) / CELL_HEIGHT))
        bottom = max(top + 1, round((line.baseline - BAND_BOTTOM * line.cap_height) / CELL_HEIGHT))
        left = max(0, round(line.edges[0] / CELL_WIDTH))
        area = target[:, top:bottom, left : max(left + 1, round(line.edges[-1] / CELL_WIDTH))]
        centres = CELL_HEIGHT * (top + np.arange(area.shape[1])[:, None] + 0.5)
        area[0] = 1
        area[1] = math.log(line.cap_height / REFERENCE_CAP_HEIGHT)
        area[2] = (line.baseline - centres) / line.cap_height
    return target


def downscaled_example(picture: Pixels, lines: list[TextLine]) -> tuple[Pixels, Cells]:
    """Fills a screen with small copies of it, as in the engine's search for very large text."""
    small = np.asarray(Image.fromarray(picture).reduce(DOWNSCALE))
    scaled = (line.scaled(1 / DOWNSCALE) for line in lines)
    target = cells([line for line in scaled if line.cap_height >= MIN_CAP_HEIGHT])
    target = target[:, : target.shape[1] // DOWNSCALE, : target.shape[2] // DOWNSCALE]
    return np.tile(small, (DOWNSCALE, DOWNSCALE)), np.tile(target, (DOWNSCALE, DOWNSCALE))


def tile(picture: Pixels, target: Cells, width: int, height: int) -> tuple[Pixels, Cells]:
    """Cuts the same part out of a screen and out of its cells."""
    x, y = (CELL_WIDTH * random.randint(0, (SIDE - it) // CELL_WIDTH) for it in (width, height))
    rows = np.s_[y // CELL_HEIGHT : (y + height) // CELL_HEIGHT]
    columns = np.s_[x // CELL_WIDTH : (x + width) // CELL_WIDTH]
    return picture[y : y + height, x : x + width], target[:, rows, columns]


def strip(picture: Pixels, box: Box, stretch: float = 1) -> Strip:
    """Crops a line as the engine does. The background is 0, and the strongest foreground is 127."""
    left, top = max(0, box.left), max(0, box.top)
    inside = picture[top : box.bottom, left : box.right]
    if not inside.size:
        return np.zeros((STRIP_HEIGHT, 8), np.int8)
    background = int(np.median(inside[::2, ::2]))
    piece = Image.new("L", (box.width, box.height), background)
    piece.paste(Image.fromarray(inside), (left - box.left, top - box.top))
    size = (max(4, round(box.width * STRIP_HEIGHT / box.height * stretch)), STRIP_HEIGHT)
    foreground = np.asarray(piece.resize(size, Image.Resampling.BILINEAR), np.float32) - background
    gain = math.copysign(
        127 / max(float(np.abs(foreground).max()), MIN_CONTRAST), foreground.mean()
    )
    return (foreground * gain).astype(np.int8)


def line_box(left: float, right: float, baseline: float, cap_height: float) -> Box:
    top, bottom = round(baseline - ABOVE * cap_height), round(baseline + BELOW * cap_height)
    return Box(round(left), top, max(round(right), round(left) + 2), max(bottom, top + 2))


def line_example(picture: Pixels, line: TextLine) -> tuple[Strip, Transcript]:
    """Returns a line or a part of one, with a box as imprecise as the finder's."""
    jitter = 1.6 if len(line.text) < 5 or chance(0.15) else 0.8
    cap_height = line.cap_height * math.exp(jitter * random.triangular(-0.14, 0.14))
    baseline = line.baseline + jitter * random.triangular(-0.12, 0.12) * cap_height
    stretch = random.triangular(0.85, 1.25, 1)
    edges = line.edges
    max_width = (MAX_STRIP_WIDTH - 32) * (ABOVE + BELOW) * cap_height / STRIP_HEIGHT / stretch
    latest = bisect.bisect_left(edges, edges[-1] - max_width)
    first = min(random.choice((0, latest, random.randint(0, latest))), len(line.text) - 1)
    last = max(first + 1, bisect.bisect_right(edges, edges[first] + max_width) - 1)
    left = edges[first] - random.uniform(0.1, 1) * cap_height * (first == 0)
    right = edges[last] + random.uniform(0.1, 1) * cap_height * (last == len(line.text))
    if first == 0 and chance(0.3):
        left = min(left, edges[0] - line.icon_offset * random.uniform(0.4, 1.1))
    box = line_box(left, right, baseline, cap_height)
    crop = strip(picture, box, stretch)
    columns = [(edge - box.left) * crop.shape[1] / box.width for edge in edges[first : last + 1]]
    return crop, transcript(line.text[first:last], columns)


def strips(
    picture: Pixels, lines: list[TextLine], icons: list[Box]
) -> Iterator[tuple[Strip, Transcript]]:
    """Yields each line with its text, and sometimes an icon with an empty transcript."""
    for line in lines:
        yield line_example(picture, line)
    for icon in random.sample(icons, min(len(icons), random.randint(0, 2))):
        baseline = icon.top + 0.85 * icon.height
        cap_height = icon.height * random.uniform(0.55, 0.8)
        box = line_box(icon.left - 3, icon.right + 3, baseline, cap_height)
        yield strip(picture, box), transcript("", [])
