"""Renders a font at one size, in one of the ways that real screens render text."""

import random
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from .alphabet import DRAWABLE
from .assets import Assets
from .bitmap_fonts import Glyph, render
from .sampling import chance, weighted_choice

FloatPixels = NDArray[np.float32]

# These are a capture stick's scale factors for 720x400, 640x480, 800x600 and 1024x768, at 1080p and
# at 720p.
STRETCHES = ((2.67, 2.7), (3, 2.25), (2.4, 1.8), (1.875, 1.406), (1.78, 1.8), (2, 1.5), (1.6, 1.2))
FILTERS = (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_LINEAR, cv2.INTER_CUBIC)
NATIVE = re.escape("".join(sorted(DRAWABLE)))
# A cluster is drawn as one glyph. It is a ligature, a few letters of another script, or one letter.
CLUSTER = re.compile(f"ff[il]|f[filt]|tt|[^{NATIVE}]{{1,5}}|.")
KERNED = re.compile(r"[TVWYFPLAK7rfyvw/][a-zAVTYJ.,/]")


@dataclass
class RenderedText:
    text: str
    coverage: FloatPixels
    baseline: float
    edges: list[float]  # These are the x of each letter's start, and of the last one's end.


class Face(ABC):
    is_monospaced: bool

    def __init__(self, scale: tuple[float, float], spacing: float, interpolation: int) -> None:
        self.scale = scale
        self.spacing = spacing
        self.interpolation = interpolation
        self.gamma = ((np.arange(256) / 255) ** random.uniform(0.55, 1.3)).astype(np.float32)
        self.is_subpixel = False
        capital = self.glyph("H")
        rows = np.nonzero((capital.coverage > 100).any(1))[0].tolist() if capital else []
        self.unscaled_cap_height: int = rows[-1] - rows[0] + 1 if rows else 7
        self.cap_height = self.unscaled_cap_height * scale[1]

    @abstractmethod
    def glyph(self, cluster: str) -> Glyph | None: ...

    def clusters(self, text: str) -> list[str]:
        return list(text)

    def kerning(self, pair: str) -> float:
        return 0

    def draw(self, text: str, max_width: float) -> RenderedText | None:
        """Draws the letters that start within `max_width`, so the last one may extend beyond it."""
        margin = self.unscaled_cap_height
        baseline = 2 * self.unscaled_cap_height
        limit = margin + max(max_width, 0) / self.scale[0]
        canvas = np.zeros((3 * margin, int(limit) + 10 * margin), np.uint8)
        pen = float(margin)
        drawn_text = ""
        edges: list[float] = []
        for cluster in self.clusters(text):
            if pen > limit:
                break
            if not (glyph := self.glyph(cluster)):
                continue
            pen += self.kerning(drawn_text[-1:] + cluster)
            x, y = max(0, round(pen) + glyph.left), max(0, baseline + glyph.top)
            region = canvas[y : y + glyph.coverage.shape[0], x : x + glyph.coverage.shape[1]]
            np.maximum(region, glyph.coverage[: region.shape[0], : region.shape[1]], out=region)
            edges += (pen + glyph.advance * at / len(cluster) for at in range(len(cluster)))
            pen = pen + glyph.advance + self.spacing
            drawn_text = drawn_text + cluster
        if not drawn_text.strip():
            return None
        canvas = canvas[:, : int(pen) + margin]
        if self.is_subpixel:
            canvas = cv2.blur(canvas, (3, 1))
        height, width = canvas.shape
        size = (max(1, round(width * self.scale[0])), max(1, round(height * self.scale[1])))
        coverage = cv2.LUT(cv2.resize(canvas, size, interpolation=self.interpolation), self.gamma)
        scale_x, scale_y = size[0] / width, size[1] / height
        return RenderedText(
            drawn_text, coverage, baseline * scale_y, [edge * scale_x for edge in [*edges, pen]]
        )


class BitmapFace(Face):
    def __init__(self, assets: Assets) -> None:
        fonts = assets.bitmap_fonts
        self.glyphs = random.choices(fonts, [font.weight for font in fonts])[0].glyphs
        self.is_monospaced = self.glyphs["i"].advance == self.glyphs["W"].advance
        # A VGA card's text mode leaves a ninth column between glyphs.
        spacing = float(self.glyphs["i"].advance == 8 and chance(0.3))
        scale = (1.0, 1.0)
        interpolation = random.choice(FILTERS)
        if chance(0.15):
            scale = random.choice(STRETCHES)
        elif chance(0.25):
            scale_y = random.choice((2, random.uniform(0.85, 1.5), random.uniform(1, 2.8)))
            scale = (max(0.85, scale_y * random.choice((1, random.uniform(0.75, 1.4)))), scale_y)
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
        size = random.randint(
            *weighted_choice({(9, 15): 44, (12, 22): 38, (22, 40): 13, (40, 90): 5})
        )
        is_hinted = chance(0.42)
        self.mode = "1" if is_hinted and size > 10 and chance(0.15) else "L"
        # Unhinted text is drawn large and shrunk, which also puts letters between pixels.
        self.oversampling = 1 if is_hinted or size >= 24 else 3
        self.font = ImageFont.truetype(self.source.path, size * self.oversampling)
        self.has_ligatures = not self.is_monospaced and chance(0.6)
        scale = (1.0, 1.0)
        spacing = 0.0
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
            if cluster[0] not in DRAWABLE and fallback.letters.issuperset(cluster):
                return render(ImageFont.truetype(fallback.path, self.font.size), cluster, self.mode)
        return None


def random_face(assets: Assets) -> Face:
    return BitmapFace(assets) if chance(0.27) else OutlineFace(assets)
