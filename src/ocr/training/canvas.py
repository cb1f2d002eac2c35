"""A square luma canvas, with methods that paint everything except text."""

import random
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from .assets import ICON_SIDE, Assets
from .faces import FloatPixels
from .sampling import chance

SIDE = 512


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def inset(self, margin: int) -> "Box":
        return Box(self.left + margin, self.top + margin, self.right - margin, self.bottom - margin)


@dataclass
class TextLine:
    """A run of adjacent words, which the finder should detect as one line."""

    text: str
    edges: list[float]  # These are the x of each letter's start, and of the last one's end.
    baseline: float
    cap_height: float  # This is the height of a capital letter.
    icon_offset: float  # This is how far to the left of the line its icon starts.

    def scaled(self, factor: float) -> "TextLine":
        edges = [factor * edge for edge in self.edges]
        return TextLine(
            self.text,
            edges,
            factor * self.baseline,
            factor * self.cap_height,
            factor * self.icon_offset,
        )


def random_level() -> float:
    dark, light = random.uniform(0, 70), random.uniform(180, 255)
    return random.choice((0, 255, dark, light, random.uniform(0, 255)))


def foreground_for(background: float, contrast: float = 0) -> float:
    contrast = contrast or random.choice((20, 40, 60, 60, 90, 90, 90, 120, 120, 120))
    foregrounds = (random_level() for _ in range(20))
    return next(
        (foreground for foreground in foregrounds if abs(foreground - background) > contrast),
        255 * (background < 128),
    )


class Canvas:
    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self.luma: FloatPixels = np.zeros((SIDE, SIDE), np.float32)
        self.lines: list[TextLine] = []
        self.icons: list[Box] = []

    def area(self, box: Box) -> FloatPixels:
        left, top, right, bottom = (max(0, edge) for edge in box)
        return self.luma[top:bottom, left:right]

    def level(self, box: Box) -> float:
        area = self.area(box)
        return float(area.mean()) if area.size else 0

    def blend(self, coverage: FloatPixels, x: int, y: int, tone: float | FloatPixels) -> None:
        area = self.area(Box(x, y, x + coverage.shape[1], y + coverage.shape[0]))
        top, left = max(-y, 0), max(-x, 0)
        part = np.s_[top : top + area.shape[0], left : left + area.shape[1]]
        area += ((tone[part] if isinstance(tone, np.ndarray) else tone) - area) * coverage[part]

    def outline(self, box: Box, level: float, thickness: int = 1) -> None:
        cv2.rectangle(self.luma, box[:2], (box.right - 1, box.bottom - 1), level, thickness)

    def rounded_rectangle(self, box: Box, level: float) -> None:
        """Paints a button or a pill, whose corners may be round."""
        if min(box.width, box.height) < 2:
            return
        radius = random.choice((0, box.height // 6, box.height // 2))
        x, y = (
            np.abs(np.arange(side) - (side - 1) / 2) - side / 2 for side in (box.width, box.height)
        )
        distance = np.hypot(np.maximum(x + radius, 0), np.maximum(y + radius, 0)[:, None]) - radius
        coverage = np.clip(0.5 - distance, 0, 1) if radius else np.ones_like(distance)
        self.blend(coverage.astype(np.float32), box.left, box.top, level)

    def fill_background(self, box: Box) -> None:
        area = self.area(box)
        area[:] = random_level()
        if chance(0.12):
            area += cv2.resize(np.random.uniform(-45, 45, (2, 2)), (box.width, box.height))
            np.clip(area, 0, 255, out=area)

    def photo(self, box: Box) -> None:
        source = random.choice(self.assets.wallpapers)
        zoom = min(
            random.uniform(0.5, 4), source.shape[0] / box.height, source.shape[1] / box.width
        )
        height, width = max(1, int(box.height * zoom)), max(1, int(box.width * zoom))
        y, x = (random.randint(0, slack) for slack in np.subtract(source.shape, (height, width)))
        part = cv2.resize(source[y : y + height, x : x + width], (box.width, box.height))
        area = self.area(box)
        area += random.uniform(0.25, 1) * (part - area)

    def icon(self, x: int, y: int, size: int, foreground: float) -> None:
        size = max(size, 4)
        shape = random.random()
        coverage = np.zeros((ICON_SIDE, ICON_SIDE), np.uint8)
        tone: float | FloatPixels = foreground
        if shape < 0.09:  # Draws a check box.
            cv2.rectangle(coverage, (3, 3), (28, 28), 255, random.choice((2, 3, -1)))
        elif shape < 0.18:  # Draws a radio button.
            cv2.circle(coverage, (16, 16), 13, 255, random.choice((2, 3, -1)), cv2.LINE_AA)
            cv2.circle(coverage, (16, 16), 6, random.choice((0, 255)), -1, cv2.LINE_AA)
        elif shape < 0.26:  # Draws the arrow of a submenu or a drop-down list.
            cv2.fillPoly(coverage, [np.array([(8, 5), (26, 16), (8, 27)])], 255)
            coverage = np.ascontiguousarray(np.rot90(coverage, random.choice((0, 0, 3))))
        else:
            picture = random.choice(self.assets.icons)
            coverage = picture[..., 1]
            if picture[..., 0].std() > 8:
                tone = cv2.resize(picture[..., 0], (size, size), interpolation=cv2.INTER_AREA)
        coverage = cv2.resize(coverage, (size, size), interpolation=cv2.INTER_AREA)
        self.blend(coverage / np.float32(255), x, y, tone)
        self.icons.append(Box(x, y, x + size, y + size))

    def pointer(self, x: int, y: int) -> None:
        picture = random.choice(self.assets.pointers).astype(np.float32)
        self.blend(picture[..., 1] / np.float32(255), x, y, picture[..., 0])

    def clutter(self, box: Box) -> None:
        """Paints toolbars, charts and rules, which must not be detected as text."""
        foreground = random.uniform(0, 255)
        size = random.choice((random.randint(10, 48),) * 3 + (90,))
        for y in range(box.top, box.bottom - size, int(size * random.uniform(1.3, 6))):
            if chance(0.5):
                for x in range(box.left, box.right - size, int(size * random.uniform(1.1, 2.5))):
                    self.icon(x, y, size, foreground)
            elif chance(0.5):
                xs = range(box.left, box.right, random.randint(3, 30))
                points = np.array([(x, y + random.randrange(size)) for x in xs])
                cv2.polylines(self.luma, [points], False, foreground, random.randint(1, 2))
            elif chance(0.5):
                band = self.area(box._replace(top=y, bottom=y + random.randint(1, size)))
                band[:: random.randint(1, 3), :: random.randint(1, 9)] = foreground
