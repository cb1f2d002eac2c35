"""Generates a square of screen: panels of terminals, lists, buttons, captions and clutter."""

import random
from collections.abc import Iterator

from .assets import Assets
from .canvas import SIDE, Box, Canvas, foreground_for, random_level
from .corpus import TextKind
from .faces import Face, random_face
from .rows import Row, Style
from .sampling import chance, weighted_choice

LANGUAGES = {TextKind.ENGLISH: 69, TextKind.LATIN: 15, TextKind.CYRILLIC: 12, TextKind.FOREIGN: 4}
# A face is slow until it has cached most glyphs, so each is reused for a while.
FACE_POOL_SIZE = 150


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


class ScreenGenerator:
    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self.faces = [random_face(assets) for _ in range(FACE_POOL_SIZE)]

    def screen(self) -> Canvas:
        canvas = Canvas(self.assets)
        for box in panels(Box(0, 0, SIDE, SIDE), random.choice((0, 1, 2, 2, 3))):
            self.panel(canvas, box)
        if chance(0.3):
            canvas.pointer(random.randrange(SIDE), random.randrange(SIDE))
        return canvas

    def face(self) -> Face:
        number = random.randrange(FACE_POOL_SIZE)
        if chance(0.1):
            self.faces[number] = random_face(self.assets)
        return self.faces[number]

    def panel(self, canvas: Canvas, box: Box) -> None:
        canvas.fill_background(box)
        if is_photo := chance(0.14):
            canvas.photo(box)
        if chance(0.4):
            level = random_level()
            for inset in random.choice(((0,), (0,), (0, 3))):
                canvas.outline(box.inset(inset), level)
            box = box.inset(random.randint(4, 6))
        if chance(0.5 if is_photo else 0.05):
            canvas.clutter(box)
            return
        face = self.face()
        is_dense = chance(0.75 if face.is_monospaced else 0.25)
        style = Style(
            face, weighted_choice(LANGUAGES), foreground_for(canvas.level(box)), is_dense, is_photo
        )
        pitch = random.uniform(1.4, 2.1) if is_dense else random.uniform(2, 4.5)
        fill_probability = random.choice((0.9, 0.9, 0.9, 0.3))
        has_many_faces = not is_dense and chance(0.3)
        y = box.top + random.choice((0, random.uniform(0, 25)))
        left = box.left + random.choice((0, random.randint(0, 30)))
        while (bottom := y + style.face.cap_height * pitch) <= box.bottom:
            if chance(fill_probability):
                indent = random.choice((0, 0, 0, 0, random.randint(0, box.width // 2)))
                Row(canvas, Box(left + indent, round(y), box.right, round(bottom)), style).write()
            y = bottom
            if has_many_faces:
                style.face = self.face()
