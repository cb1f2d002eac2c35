"""Writes one row of a panel: its text, icons, buttons, rules and carets."""

import random
import re
from dataclasses import dataclass

import cv2
import numpy as np

from . import phrases
from .canvas import Box, Canvas, Line, any_level, ink_on
from .chance import chance
from .corpus import Kind
from .faces import Drawn, Face

# A letter that an edge cuts is in the label if this much of it shows.
VISIBLE_SHARE = 0.6


@dataclass
class Style:
    face: Face
    language: Kind
    ink: float
    is_dense: bool  # As in a terminal, with no icons or buttons.
    is_on_photo: bool


class Row:
    def __init__(self, canvas: Canvas, box: Box, style: Style) -> None:
        self.canvas, self.box, self.style = canvas, box, style
        self.cap, self.ink = style.face.cap, style.ink
        self.baseline = box.top + (box.height + self.cap * 0.85) / 2

    def write(self) -> None:
        if chance(0.1):  # The bar of a selected row.
            self.canvas.area(self.box)[:] = paper = any_level()
            self.ink = ink_on(paper)
        elif not self.style.is_dense and chance(0.15):
            self.canvas.area(self.box)[:1] = any_level()
        x: float = self.box.left
        while x < self.box.right - 3 * self.cap and (end := self.item(x)):
            self.after_item(end)
            if chance(0.6 if self.style.is_dense else 0.25):
                return
            x = end + self.caps(2.6, 9)

    def caps(self, least: float, most: float) -> float:
        return self.cap * random.uniform(least, most)

    def item(self, start: float) -> float | None:
        """Writes a phrase with what belongs to it, and returns where the phrase ends."""
        style, reach = self.style, 0.0
        if chance(0.05 if style.is_dense else 0.35):
            size = min(self.box.height, self.caps(0.9, 1.3 if style.is_dense else 3))
            top = self.baseline - (self.cap + size) / 2
            self.canvas.icon(int(start), int(top), int(size), self.ink)
            reach = size + self.caps(0.3, 1.2)
        is_button = not style.is_dense and not reach and chance(0.25)
        x = start + reach + self.caps(0.2, 1.4) * is_button
        text = phrases.sentence(self.canvas.assets.corpus, style.language, style.face.is_monospaced)
        if chance(0.2 if style.is_dense else 0.6):
            text = phrases.caption(text)
        drawn = style.face.draw(
            text if style.is_dense else " ".join(text.split()), self.box.right - x
        )
        if not drawn:
            return None
        end = min(x + drawn.edges[-1] - drawn.edges[0], self.box.right)
        if is_button:
            right = min(self.box.right, int(end + self.caps(0.3, 1.4)))
            self.button(self.box._replace(left=int(start), right=right).inset(1))
        self.text(drawn, x, reach)
        return end

    def button(self, box: Box) -> None:
        if chance(0.6):
            self.canvas.plate(box, any_level())
            if chance(0.5):
                self.canvas.plate(box.inset(random.randint(1, 2)), any_level())
        else:
            self.canvas.outline(box, any_level())

    def text(self, drawn: Drawn, x: float, icon_reach: float) -> None:
        left, top = round(x - drawn.edges[0]), round(self.baseline - drawn.baseline)
        edges, baseline = [left + edge for edge in drawn.edges], top + drawn.baseline
        first, last = self.cut_off(drawn, edges, left)
        body = Box(int(edges[0]), int(baseline - self.cap), int(edges[-1]), int(baseline))
        paper = self.canvas.level(body._replace(right=min(body.right, self.box.right)))
        is_faint = abs(self.ink - paper) < (20 if chance(0.3) else 50)
        ink = ink_on(paper) if is_faint or chance(0.08) else self.ink
        if self.style.is_on_photo:
            ink = 0 if paper > 140 else 255
            if chance(0.6):
                shadow = cv2.GaussianBlur(drawn.coverage, (0, 0), 0.9)
                self.canvas.blend(shadow, left + 1, top + 1, 255 - ink)
        inks = np.full(drawn.coverage.shape, ink, np.float32)
        for _ in range(0 if self.style.is_on_photo else random.choice((0,) * 14 + (1, 1, 2))):
            # An access key, a keyword or selected text has colours of its own.
            start, end = self.span(drawn.text, edges)
            under = paper
            if chance(0.4):
                under = any_level()
                self.canvas.area(self.cell(start, end, baseline))[:] = under
            inks[:, start - left : end - left] = ink_on(under, contrast=55)
        self.canvas.blend(drawn.coverage, left, top, inks)
        self.decorate(drawn.text, edges[first : last + 1], baseline, ink)
        for piece in re.compile(r"\S+( {1,2}\S+)*").finditer(drawn.text, first, last):
            own_edges = edges[piece.start() : piece.end() + 1]
            reach = icon_reach * (piece.start() == 0)
            self.canvas.lines.append(Line(piece[0], own_edges, baseline, self.cap, reach))

    def cut_off(self, drawn: Drawn, edges: list[float], left: int) -> tuple[int, int]:
        """Hides what lies beyond the row, and returns the span of the letters that show."""
        first, last = 0, len(drawn.text)
        while last and edges[last] > self.box.right:
            shown = (self.box.right - edges[last - 1]) / max(1, edges[last] - edges[last - 1])
            if shown >= VISIBLE_SHARE and chance(0.5):
                break
            last -= 1
        # A terminal ends with a whole letter, and a window's edge falls anywhere.
        is_cut = last == len(drawn.text) or (edges[last] > self.box.right - 0.3 * self.cap)
        end = self.box.right if is_cut else min(self.box.right, round(edges[last]))
        drawn.coverage[:, max(0, end - left) :] = 0
        if last > 3 and chance(0.02):
            hidden = random.random()
            drawn.coverage[:, : round(edges[0] + hidden * (edges[1] - edges[0])) - left] = 0
            first = int(1 - hidden < VISIBLE_SHARE)
        return first, last

    def span(self, text: str, edges: list[float]) -> tuple[int, int]:
        """Returns the columns of a letter, of some words, or of all."""
        breaks = [0, *(it.start() for it in re.finditer(r"\b", text)), len(text)]
        letter = random.choice((0, random.randrange(len(text))))
        spans = ((letter, letter + 1), sorted(random.choices(breaks, k=2)), (0, len(text)))
        start, end = random.choices(spans, (3, 5, 2))[0]
        return round(edges[start]), min(round(edges[end]), self.box.right)

    def cell(self, left: float, right: float, baseline: float) -> Box:
        top = max(self.box.top, round(baseline - self.caps(1.15, 1.5)))
        bottom = min(self.box.bottom, round(baseline + self.caps(0.3, 0.5)))
        return Box(round(left), top, min(round(right), self.box.right), bottom)

    def decorate(self, text: str, edges: list[float], baseline: float, ink: float) -> None:
        if len(edges) < 2:
            return
        thickness = max(1, round(self.cap / 12))
        if chance(0.08):  # A link, an access key, or struck text.
            start, end = self.span(text[: len(edges) - 1], edges)
            y = round(baseline + (self.caps(0.08, 0.2) if chance(0.96) else -0.38 * self.cap))
            self.canvas.area(Box(start, y, end, y + thickness))[:] = ink
        if chance(0.03):  # A thin caret.
            x = random.choice((edges[-1], edges[-1] + 1, random.choice(edges)))
            self.canvas.area(self.cell(x, x + random.randint(1, 2) * thickness, baseline))[:] = ink
        elif self.style.face.is_monospaced and chance(0.05):  # A terminal's cursor.
            width = edges[1] - edges[0]
            x = edges[-1] + random.choice((0, width))
            cursor = self.cell(x, x + width, baseline)
            self.canvas.outline(cursor, ink, random.choice((-1, -1, 1)))
        if chance(0.02):
            self.canvas.pointer(int(random.choice(edges)) - 6, int(baseline - self.caps(0, 2)))

    def after_item(self, end: float) -> None:
        if chance(0.2):
            rule = int(end + self.caps(0.9, 2.4))
            right = min(rule + random.choice((1, 1, 2)), self.box.right)
            self.canvas.area(self.box._replace(left=rule, right=right))[:] = any_level()
        elif not self.style.is_dense and chance(0.15) and end + 3 * self.cap < self.box.right:
            x, y = end + self.caps(0.5, 1.2), self.baseline - 1.1 * self.cap
            self.canvas.icon(int(x), int(y), int(1.3 * self.cap), self.ink)
