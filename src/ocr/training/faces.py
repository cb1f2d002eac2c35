"""A font at one size, drawn in one of the ways that real screens draw text."""

import random
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from .alphabet import DRAWN
from .assets import Assets
from .bitmap_fonts import Glyph, render
from .chance import chance, weighted

Levels = NDArray[np.float32]

# What a capture stick makes of 720x400, 640x480, 800x600 and 1024x768, at 1080p and at 720p.
STRETCHES = ((2.67, 2.7), (3, 2.25), (2.4, 1.8), (1.875, 1.406), (1.78, 1.8), (2, 1.5), (1.6, 1.2))
FILTERS = (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_LINEAR, cv2.INTER_CUBIC)
NATIVE = re.escape("".join(sorted(DRAWN)))
# What is drawn as one glyph: a ligature, a few letters of another script, or one letter.
CLUSTER = re.compile(f"ff[il]|f[filt]|tt|[^{NATIVE}]{{1,5}}|.")
KERNED = re.compile(r"[TVWYFPLAK7rfyvw/][a-zAVTYJ.,/]")


@dataclass
class Drawn:
    text: str
    coverage: Levels
    baseline: float
    edges: list[float]  # Where each letter starts, and where the last one ends.


class Face(ABC):
    is_monospaced: bool

    def __init__(self, scale: tuple[float, float], spacing: float, interpolation: int) -> None:
        self.scale, self.spacing, self.interpolation = scale, spacing, interpolation
        self.gamma = ((np.arange(256) / 255) ** random.uniform(0.55, 1.3)).astype(np.float32)
        self.is_subpixel = False
        capital = self.glyph("H")
        rows = np.nonzero((capital.coverage > 100).any(1))[0].tolist() if capital else []
        self.unscaled_cap: int = rows[-1] - rows[0] + 1 if rows else 7
        self.cap = self.unscaled_cap * scale[1]

    @abstractmethod
    def glyph(self, cluster: str) -> Glyph | None: ...

    def clusters(self, text: str) -> list[str]:
        return list(text)

    def kerning(self, pair: str) -> float:
        return 0

    def draw(self, text: str, room: float) -> Drawn | None:
        """Draws the letters that start within the room, so the last may reach beyond it."""
        margin, baseline = self.unscaled_cap, 2 * self.unscaled_cap
        limit = margin + max(room, 0) / self.scale[0]
        canvas = np.zeros((3 * margin, int(limit) + 10 * margin), np.uint8)
        pen, kept = float(margin), ""
        edges: list[float] = []
        for cluster in self.clusters(text):
            if pen > limit:
                break
            if not (glyph := self.glyph(cluster)):
                continue
            pen += self.kerning(kept[-1:] + cluster)
            x, y = max(0, round(pen) + glyph.left), max(0, baseline + glyph.top)
            place = canvas[y : y + glyph.coverage.shape[0], x : x + glyph.coverage.shape[1]]
            np.maximum(place, glyph.coverage[: place.shape[0], : place.shape[1]], out=place)
            edges += (pen + glyph.advance * at / len(cluster) for at in range(len(cluster)))
            pen, kept = pen + glyph.advance + self.spacing, kept + cluster
        if not kept.strip():
            return None
        canvas = canvas[:, : int(pen) + margin]
        if self.is_subpixel:
            canvas = cv2.blur(canvas, (3, 1))
        height, width = canvas.shape
        size = (max(1, round(width * self.scale[0])), max(1, round(height * self.scale[1])))
        coverage = cv2.LUT(cv2.resize(canvas, size, interpolation=self.interpolation), self.gamma)
        across, down = size[0] / width, size[1] / height
        return Drawn(kept, coverage, baseline * down, [edge * across for edge in [*edges, pen]])


class BitmapFace(Face):
    def __init__(self, assets: Assets) -> None:
        fonts = assets.bitmap_fonts
        self.glyphs = random.choices(fonts, [font.weight for font in fonts])[0].glyphs
        self.is_monospaced = self.glyphs["i"].advance == self.glyphs["W"].advance
        # A VGA card's text mode leaves a ninth column between glyphs.
        spacing = float(self.glyphs["i"].advance == 8 and chance(0.3))
        scale, interpolation = (1.0, 1.0), random.choice(FILTERS)
        if chance(0.15):
            scale = random.choice(STRETCHES)
        elif chance(0.25):
            tall = random.choice((2, random.uniform(0.85, 1.5), random.uniform(1, 2.8)))
            scale = (max(0.85, tall * random.choice((1, random.uniform(0.75, 1.4)))), tall)
            interpolation = interpolation if min(scale) >= 1 else cv2.INTER_AREA
        super().__init__(scale, spacing, interpolation)

    def glyph(self, cluster: str) -> Glyph | None:
        return self.glyphs.get(cluster)


class OutlineFace(Face):
    def __init__(self, assets: Assets) -> None:
        fonts = assets.outline_fonts
        self.source = random.choices(fonts, [font.weight for font in fonts])[0]
        self.fallbacks = random.sample(assets.fallback_fonts, len(assets.fallback_fonts))
        self.is_monospaced = self.source.is_monospaced
        self.glyphs: dict[str, Glyph] = {}
        size = random.randint(*weighted({(9, 15): 44, (12, 22): 38, (22, 40): 13, (40, 90): 5}))
        is_hinted = chance(0.42)
        self.mode = "1" if is_hinted and size > 10 and chance(0.15) else "L"
        # Unhinted text is drawn large and shrunk, which also puts letters between pixels.
        self.oversampling = 1 if is_hinted or size >= 24 else 3
        self.font = ImageFont.truetype(self.source.path, size * self.oversampling)
        self.has_ligatures = not self.is_monospaced and chance(0.6)
        scale, spacing = (1.0, 1.0), 0.0
        if self.oversampling > 1:
            scale = (random.uniform(0.9, 1.08) / 3, random.uniform(0.96, 1.04) / 3)
            spacing = random.choice((0, 0, random.uniform(-0.03, 0.07))) * self.font.size
        super().__init__(scale, spacing, cv2.INTER_AREA)
        self.is_subpixel = self.oversampling > 1 and chance(0.35)

    def clusters(self, text: str) -> list[str]:
        clusters: list[str] = CLUSTER.findall(text)
        if self.has_ligatures:
            return clusters
        return [part for it in clusters for part in (it if it.isascii() else [it])]

    def kerning(self, pair: str) -> float:
        if self.is_monospaced or not KERNED.fullmatch(pair):
            return 0
        return self.font.getlength(pair) - sum(map(self.font.getlength, pair))

    def glyph(self, cluster: str) -> Glyph | None:
        if glyph := self.glyphs.get(cluster):
            return glyph
        if self.source.letters.issuperset(cluster):
            glyph = render(self.font, cluster, self.mode)
            if self.oversampling == 1:
                glyph = glyph._replace(advance=round(glyph.advance))
            self.glyphs[cluster] = glyph
            return glyph
        for fallback in self.fallbacks:
            if cluster[0] not in DRAWN and fallback.letters.issuperset(cluster):
                return render(ImageFont.truetype(fallback.path, self.font.size), cluster, self.mode)
        return None


def any_face(assets: Assets) -> Face:
    return BitmapFace(assets) if chance(0.27) else OutlineFace(assets)
