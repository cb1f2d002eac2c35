"""How each network is fed and scored."""

import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from . import examples
from .assets import Assets
from .bitmap_fonts import Pixels
from .canvas import Canvas
from .capture import captured
from .chance import chance
from .networks import Finder, Reader
from .screens import Painter

# An example's input and the wanted answer.
Example = tuple[Any, Any]


def screens(assets: Assets) -> Iterator[tuple[Pixels, Canvas]]:
    cv2.setNumThreads(0)
    painter = Painter(assets)
    while True:
        try:
            canvas = painter.screen()
        except OSError:  # FreeType refuses a few glyphs at a few sizes.
            continue
        yield captured(canvas.luma), canvas


class Lesson(ABC):
    """Recent examples are kept, since a batch should mix many screens and they are slow to make."""

    network: nn.Module
    # The size of an input for export, and its axes that may have any length.
    input_shape: tuple[int, ...]
    free_axes: dict[int, str]
    screens_per_batch: int

    @staticmethod
    @abstractmethod
    def examples_of(picture: Pixels, canvas: Canvas) -> list[Example]: ...

    @abstractmethod
    def keep(self, example: Example) -> None: ...

    @abstractmethod
    def loss(self, batches: int, device: str) -> Tensor: ...


class FinderLesson(Lesson):
    """The engine shows the finder tiles of many shapes, so it learns on such tiles too."""

    PIXELS_PER_BATCH = 400_000
    # The engine uses no answer that is this near to a tile's edge.
    CONTEXT = 8

    def __init__(self) -> None:
        self.network, self.screens_per_batch = Finder(), 1
        self.input_shape, self.free_axes = (1, 1, 64, 64), {2: "height", 3: "width"}
        self.kept: deque[Example] = deque(maxlen=1500)

    @staticmethod
    def examples_of(picture: Pixels, canvas: Canvas) -> list[Example]:
        if chance(0.05):
            return [examples.reduced(picture, canvas.lines)]
        return [(picture, examples.cells(canvas.lines))]

    def keep(self, example: Example) -> None:
        self.kept.append(example)

    def loss(self, batches: int, device: str) -> Tensor:
        height, width = 16 * random.randint(4, 14), 16 * random.randint(8, 20)
        count = batches * self.PIXELS_PER_BATCH // (height * width)
        tiles = (examples.tile(*it, width, height) for it in random.choices(self.kept, k=count))
        parts = zip(*tiles, strict=True)
        luma, wanted = (torch.from_numpy(np.stack(part)).to(device).float() for part in parts)
        rows, columns = self.CONTEXT // examples.CELL_HEIGHT, self.CONTEXT // examples.CELL_WIDTH
        inner = np.s_[..., rows:-rows, columns:-columns]
        got, wanted = self.network(luma[:, None]).float()[inner], wanted[inner]
        inside = wanted[:, 0]
        # Large text has more cells, and must not outweigh small text.
        weight = inside * torch.exp(-wanted[:, 1])
        misses = functional.smooth_l1_loss(got[:, 1:], wanted[:, 1:], reduction="none", beta=0.05)
        shape = (misses.sum(1) * weight).sum() / weight.sum().clamp(1)
        return 6 * functional.binary_cross_entropy_with_logits(got[:, 0], inside) + shape


class ReaderLesson(Lesson):
    # Strips of like width are batched together, so that little of a batch is padding. Each
    # width is a multiple of 24, for `Along`.
    WIDTHS = (72, 144, 264, examples.MAX_STRIP_WIDTH)
    COLUMNS_PER_BATCH = 14_000
    NEAR_MISS = 8
    NEVER = -40

    def __init__(self) -> None:
        self.network, self.screens_per_batch = Reader(), 2
        self.input_shape, self.free_axes = (1, 1, examples.STRIP_HEIGHT, 64), {3: "width"}
        self.kept: dict[int, deque[Example]] = {it: deque(maxlen=20_000) for it in self.WIDTHS}

    @staticmethod
    def examples_of(picture: Pixels, canvas: Canvas) -> list[Example]:
        return list(examples.strips(picture, canvas.lines, canvas.icons))

    def keep(self, example: Example) -> None:
        needed = example[0].shape[1] + examples.LAG
        if width := next((it for it in self.WIDTHS if needed <= it), None):
            self.kept[width].append(example)

    def loss(self, batches: int, device: str) -> Tensor:
        columns = batches * self.COLUMNS_PER_BATCH
        shares = zip(self.WIDTHS, (0.1, 0.15, 0.25, 0.5), strict=True)
        losses = (self.loss_at(it, round(share * columns / it), device) for it, share in shares)
        return 16 * sum(losses) / columns

    def loss_at(self, width: int, count: int, device: str) -> Tensor:
        strips, transcripts = zip(*random.choices(self.kept[width], k=count), strict=True)
        padded = np.zeros((count, 1, examples.STRIP_HEIGHT, width), np.float32)
        for place, strip in zip(padded, strips, strict=True):
            place[0, :, : strip.shape[1]] = strip
        scores = self.network(torch.from_numpy(padded).to(device)).float().log_softmax(2)
        barred = np.ones(scores.shape, np.bool_)
        barred[..., 0] = False
        for steps, transcript in zip(barred, transcripts, strict=True):
            for number, first, end in transcript.windows.tolist():
                steps[max(first, 0) : end, number] = False
            steps[[it for it in transcript.foreign_steps if 0 <= it < len(steps)], 0] = True
        # The gradient of PyTorch's CTC loss is right only for scores that add up to one. So the
        # barred classes' share goes to one more class, which no transcript has.
        mask = torch.from_numpy(barred).to(device)
        wasted = scores.masked_fill(~mask, self.NEVER).logsumexp(2, keepdim=True)
        scores = torch.cat([scores.masked_fill(mask, self.NEVER), wasted], 2)
        losses = functional.ctc_loss(
            scores.transpose(0, 1),
            torch.tensor([number for it in transcripts for number in it.classes], device=device),
            [scores.shape[1]] * count,
            [len(it.classes) for it in transcripts],
            reduction="none",
            zero_infinity=True,
        )
        # A few strips come out illegible, and would outweigh all the near misses.
        return self.NEAR_MISS * torch.log1p(losses / self.NEAR_MISS).sum()


LESSONS: dict[str, type[Lesson]] = {"finder": FinderLesson, "reader": ReaderLesson}
