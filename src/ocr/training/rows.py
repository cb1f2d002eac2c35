"""Draws one row of a panel: its text, icons, buttons, rules and carets."""

import random
import re
from dataclasses import dataclass

import cv2
import numpy as np

from . import phrases
from .canvas import Box, Canvas, TextLine, foreground_for, random_level
from .corpus import TextKind
from .faces import Face, RenderedText
from .sampling import chance

# A letter that an edge cuts off stays in the label if this fraction of it is visible.
MIN_VISIBLE_FRACTION = 0.6


@dataclass
class Style:
    face: Face
    language: TextKind
    foreground: float
    is_dense: bool  # A dense panel is like a terminal, with no icons or buttons.
    is_on_photo: bool


class Row:
    def __init__(self, canvas: Canvas, box: Box, style: Style) -> None:
        self.canvas = canvas
        self.box = box
        self.style = style
        self.cap_height = style.face.cap_height
        self.foreground = style.foreground
        self.baseline = box.top + (box.height + self.cap_height * 0.85) / 2

    def write(self) -> None:
        if chance(0.1):  # Draws the bar of a selected row.
            self.canvas.area(self.box)[:] = background = random_level()
            self.foreground = foreground_for(background)
        elif not self.style.is_dense and chance(0.15):
            self.canvas.area(self.box)[:1] = random_level()
        x: float = self.box.left
        while x < self.box.right - 3 * self.cap_height and (end := self.item(x)):
            self.after_item(end)
            if chance(0.6 if self.style.is_dense else 0.25):
                return
            x = end + self.random_length(2.6, 9)

    def random_length(self, minimum: float, maximum: float) -> float:
        return self.cap_height * random.uniform(minimum, maximum)

    def item(self, start: float) -> float | None:
        """Draws a phrase with its icon or button, and returns the x at which it ends."""
        style = self.style
        icon_offset = 0.0
        if chance(0.05 if style.is_dense else 0.35):
            size = min(self.box.height, self.random_length(0.9, 1.3 if style.is_dense else 3))
            top = self.baseline - (self.cap_height + size) / 2
            self.canvas.icon(int(start), int(top), int(size), self.foreground)
            icon_offset = size + self.random_length(0.3, 1.2)
        is_button = not style.is_dense and not icon_offset and chance(0.25)
        x = start + icon_offset + self.random_length(0.2, 1.4) * is_button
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
            right = min(self.box.right, int(end + self.random_length(0.3, 1.4)))
            self.button(self.box._replace(left=int(start), right=right).inset(1))
        self.text(drawn, x, icon_offset)
        return end

    def button(self, box: Box) -> None:
        if chance(0.6):
            self.canvas.rounded_rectangle(box, random_level())
            if chance(0.5):
                self.canvas.rounded_rectangle(box.inset(random.randint(1, 2)), random_level())
        else:
            self.canvas.outline(box, random_level())

    def text(self, drawn: RenderedText, x: float, icon_offset: float) -> None:
        left, top = round(x - drawn.edges[0]), round(self.baseline - drawn.baseline)
        edges = [left + edge for edge in drawn.edges]
        baseline = top + drawn.baseline
        first, last = self.clip(drawn, edges, left)
        body = Box(int(edges[0]), int(baseline - self.cap_height), int(edges[-1]), int(baseline))
        background = self.canvas.level(body._replace(right=min(body.right, self.box.right)))
        is_faint = abs(self.foreground - background) < (20 if chance(0.3) else 50)
        foreground = foreground_for(background) if is_faint or chance(0.08) else self.foreground
        if self.style.is_on_photo:
            foreground = 0 if background > 140 else 255
            if chance(0.6):
                shadow = cv2.GaussianBlur(drawn.coverage, (0, 0), 0.9)
                self.canvas.blend(shadow, left + 1, top + 1, 255 - foreground)
        foregrounds = np.full(drawn.coverage.shape, foreground, np.float32)
        for _ in range(0 if self.style.is_on_photo else random.choice((0,) * 14 + (1, 1, 2))):
            # An access key, a keyword or selected text has colours of its own.
            start, end = self.span(drawn.text, edges)
            highlight = background
            if chance(0.4):
                highlight = random_level()
                self.canvas.area(self.cell(start, end, baseline))[:] = highlight
            foregrounds[:, start - left : end - left] = foreground_for(highlight, contrast=55)
        self.canvas.blend(drawn.coverage, left, top, foregrounds)
        self.decorate(drawn.text, edges[first : last + 1], baseline, foreground)
        for piece in re.compile(r"\S+( {1,2}\S+)*").finditer(drawn.text, first, last):
            own_edges = edges[piece.start() : piece.end() + 1]
            offset = icon_offset * (piece.start() == 0)
            self.canvas.lines.append(
                TextLine(piece[0], own_edges, baseline, self.cap_height, offset)
            )

    def clip(self, drawn: RenderedText, edges: list[float], left: int) -> tuple[int, int]:
        """Hides what lies beyond the row, and returns the span of the letters that show."""
        first, last = 0, len(drawn.text)
        while last and edges[last] > self.box.right:
            shown = (self.box.right - edges[last - 1]) / max(1, edges[last] - edges[last - 1])
            if shown >= MIN_VISIBLE_FRACTION and chance(0.5):
                break
            last -= 1
        # A terminal ends with a whole letter, and a window's edge falls anywhere.
        is_cut = last == len(drawn.text) or (edges[last] > self.box.right - 0.3 * self.cap_height)
        end = self.box.right if is_cut else min(self.box.right, round(edges[last]))
        drawn.coverage[:, max(0, end - left) :] = 0
        if last > 3 and chance(0.02):
            hidden = random.random()
            drawn.coverage[:, : round(edges[0] + hidden * (edges[1] - edges[0])) - left] = 0
            first = int(1 - hidden < MIN_VISIBLE_FRACTION)
        return first, last

    def span(self, text: str, edges: list[float]) -> tuple[int, int]:
        """Returns the columns of a random letter, run of words, or the whole text."""
        breaks = [0, *(it.start() for it in re.finditer(r"\b", text)), len(text)]
        letter = random.choice((0, random.randrange(len(text))))
        spans = ((letter, letter + 1), sorted(random.choices(breaks, k=2)), (0, len(text)))
        start, end = random.choices(spans, (3, 5, 2))[0]
        return round(edges[start]), min(round(edges[end]), self.box.right)

    def cell(self, left: float, right: float, baseline: float) -> Box:
        top = max(self.box.top, round(baseline - self.random_length(1.15, 1.5)))
        bottom = min(self.box.bottom, round(baseline + self.random_length(0.3, 0.5)))
        return Box(round(left), top, min(round(right), self.box.right), bottom)

    def decorate(self, text: str, edges: list[float], baseline: float, foreground: float) -> None:
        if len(edges) < 2:
            return
        thickness = max(1, round(self.cap_height / 12))
        if chance(0.08):  # Draws an underline or a strike-through.
            start, end = self.span(text[: len(edges) - 1], edges)
            y = round(
                baseline
                + (self.random_length(0.08, 0.2) if chance(0.96) else -0.38 * self.cap_height)
            )
            self.canvas.area(Box(start, y, end, y + thickness))[:] = foreground
        if chance(0.03):  # Draws a thin caret.
            x = random.choice((edges[-1], edges[-1] + 1, random.choice(edges)))
            self.canvas.area(self.cell(x, x + random.randint(1, 2) * thickness, baseline))[:] = (
                foreground
            )
        elif self.style.face.is_monospaced and chance(0.05):  # Draws a terminal's cursor.
            width = edges[1] - edges[0]
            x = edges[-1] + random.choice((0, width))
            cursor = self.cell(x, x + width, baseline)
            self.canvas.outline(cursor, foreground, random.choice((-1, -1, 1)))
        if chance(0.02):
            self.canvas.pointer(
                int(random.choice(edges)) - 6, int(baseline - self.random_length(0, 2))
            )

    def after_item(self, end: float) -> None:
        if chance(0.2):
            rule = int(end + self.random_length(0.9, 2.4))
            right = min(rule + random.choice((1, 1, 2)), self.box.right)
            self.canvas.area(self.box._replace(left=rule, right=right))[:] = random_level()
        elif (
            not self.style.is_dense and chance(0.15) and end + 3 * self.cap_height < self.box.right
        ):
            x, y = end + self.random_length(0.5, 1.2), self.baseline - 1.1 * self.cap_height
            self.canvas.icon(int(x), int(y), int(1.3 * self.cap_height), self.foreground)
