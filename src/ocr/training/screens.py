"""Generates a square of screen: panels of terminals, lists, buttons, captions and clutter."""

import random
from collections.abc import Iterator

from .assets import Assets
from .canvas import SIDE, Box, Canvas, any_level, ink_on
from .chance import chance, weighted
from .corpus import Kind
from .faces import Face, any_face
from .rows import Row, Style

LANGUAGES = {Kind.ENGLISH: 69, Kind.LATIN: 15, Kind.CYRILLIC: 12, Kind.FOREIGN: 4}
# A face is slow until it has rendered most letters, so each is used for a while.
KEPT_FACES = 150


def panels(box: Box, depth: int) -> Iterator[Box]:
    if depth and box.height > 70 and chance(0.6):
        middle = random.randint(box.top + 25, box.bottom - 25)
        parts = box._replace(bottom=middle), box._replace(top=middle)
    elif depth and box.width > 200:
        middle = random.randint(box.left + 80, box.right - 80)
        parts = box._replace(right=middle), box._replace(left=middle)
    else:
        yield box
        return
    for part in parts:
        yield from panels(part, depth - 1)


class Painter:
    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self.faces = [any_face(assets) for _ in range(KEPT_FACES)]

    def screen(self) -> Canvas:
        canvas = Canvas(self.assets)
        for box in panels(Box(0, 0, SIDE, SIDE), random.choice((0, 1, 2, 2, 3))):
            self.panel(canvas, box)
        if chance(0.3):
            canvas.pointer(random.randrange(SIDE), random.randrange(SIDE))
        return canvas

    def face(self) -> Face:
        number = random.randrange(KEPT_FACES)
        if chance(0.1):
            self.faces[number] = any_face(self.assets)
        return self.faces[number]

    def panel(self, canvas: Canvas, box: Box) -> None:
        canvas.backdrop(box)
        if is_photo := chance(0.14):
            canvas.photo(box)
        if chance(0.4):
            level = any_level()
            for inset in random.choice(((0,), (0,), (0, 3))):
                canvas.outline(box.inset(inset), level)
            box = box.inset(random.randint(4, 6))
        if chance(0.5 if is_photo else 0.05):
            canvas.clutter(box)
            return
        face = self.face()
        is_dense = chance(0.75 if face.is_monospaced else 0.25)
        style = Style(face, weighted(LANGUAGES), ink_on(canvas.level(box)), is_dense, is_photo)
        pitch = random.uniform(1.4, 2.1) if is_dense else random.uniform(2, 4.5)
        filled_share = random.choice((0.9, 0.9, 0.9, 0.3))
        has_many_faces = not is_dense and chance(0.3)
        y = box.top + random.choice((0, random.uniform(0, 25)))
        left = box.left + random.choice((0, random.randint(0, 30)))
        while (bottom := y + style.face.cap * pitch) <= box.bottom:
            if chance(filled_share):
                indent = random.choice((0, 0, 0, 0, random.randint(0, box.width // 2)))
                Row(canvas, Box(left + indent, round(y), box.right, round(bottom)), style).write()
            y = bottom
            if has_many_faces:
                style.face = self.face()
