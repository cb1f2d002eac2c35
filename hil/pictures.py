"""Pictures for the computer to show."""

from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw, ImageFont


class Mode(NamedTuple):
    width: int
    height: int


VGA = Mode(640, 480)
TEXT_MODE = Mode(720, 400)
HD = Mode(1280, 720)
FULL_HD = Mode(1920, 1080)


def blank(mode: Mode = VGA, colour: str = "black") -> Image.Image:
    return Image.new("RGB", mode, colour)


def message(text: str, mode: Mode = VGA) -> Image.Image:
    """Returns a black screen with white text."""
    picture = blank(mode)
    font = ImageFont.load_default(size=28)
    ImageDraw.Draw(picture).multiline_text((40, mode.height // 3), text, "white", font)
    return picture


def uyvy(picture: Image.Image) -> bytes:
    """Converts the picture to what an HDMI bridge delivers: BT.601, limited range, 4:2:2."""
    luma, blue, red = picture.convert("YCbCr").split()
    half = (picture.width // 2, picture.height)
    frame = bytearray(picture.width * picture.height * 2)
    frame[1::2] = luma.point(lambda level: 16 + level * 219 // 255).tobytes()
    for offset, chroma in ((0, blue), (2, red)):
        limited = chroma.resize(half).point(lambda level: 16 + round(level * 224 / 255))
        frame[offset::4] = limited.tobytes()
    return bytes(frame)


def are_similar(sent: Image.Image, seen: Image.Image) -> bool:
    """Returns whether every 16x16 block differs by no more than encoding would cause."""
    if sent.size != seen.size:
        return False
    difference = ImageChops.difference(sent.reduce(16), seen.convert("RGB").reduce(16))
    return max(difference.tobytes()) < 32
