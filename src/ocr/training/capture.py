"""Simulates what capture does to a screen: scaling, noise, JPEG and H.264."""

import random
from fractions import Fraction

import av
import cv2
import numpy as np

from .bitmap_fonts import Pixels
from .faces import FloatPixels
from .sampling import chance


def h264(picture: Pixels) -> Pixels:
    """Encodes the picture as the frame after a scroll, which leaves traces of the one before."""
    encoder = av.CodecContext.create("libx264", "w")
    decoder = av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = picture.shape
    encoder.pix_fmt = "gray"
    encoder.time_base = Fraction(1, 30)
    encoder.thread_count = 1
    decoder.thread_count = 1
    encoder.options = {
        "preset": random.choice(("ultrafast", "superfast")),
        "tune": "zerolatency",
        "qp": str(random.randint(18, 36)),
    }
    before = [np.roll(picture, random.randint(8, 60), 0)] if chance(0.4) else []
    frames = [av.VideoFrame.from_ndarray(it, "gray") for it in [*before, picture]]
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    decoded = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    luma = decoded[-1].planes[0]
    return np.frombuffer(luma, np.uint8).reshape(-1, luma.line_size)[:, : picture.shape[1]].copy()


def simulate_capture(luma: FloatPixels) -> Pixels:
    if chance(0.5):  # Video has a limited range.
        luma = 16 + luma * np.float32(219 / 255)
    picture = np.clip(luma + 0.5, 0, 255).astype(np.uint8)
    if chance(0.1):
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.35, 0.7))
    elif chance(0.06):
        zoom = random.uniform(0.72, 0.95)
        small = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(small, picture.shape[::-1], interpolation=cv2.INTER_CUBIC)
    if chance(0.05):
        noise = cv2.randn(np.empty(picture.shape, np.int16), 0, random.uniform(1, 3))
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    if chance(0.2):
        quality = (cv2.IMWRITE_JPEG_QUALITY, random.randint(50, 95))
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_GRAYSCALE)
    return h264(picture) if chance(0.25) else picture
