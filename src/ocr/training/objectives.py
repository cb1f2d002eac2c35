"""Defines the training examples and the loss of each network."""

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
from .capture import simulate_capture
from .networks import Finder, Reader
from .sampling import chance
from .screens import ScreenGenerator

# An example is an input and its target.
Example = tuple[Any, Any]


def screens(assets: Assets) -> Iterator[tuple[Pixels, Canvas]]:
    cv2.setNumThreads(0)
    generator = ScreenGenerator(assets)
    while True:
        try:
            canvas = generator.screen()
        except OSError:  # FreeType refuses a few glyphs at a few sizes.
            continue
        yield simulate_capture(canvas.luma), canvas


class Objective(ABC):
    """Buffers recent examples, as a batch should mix many screens and they are slow to make."""

    network: nn.Module
    # These are the input's shape for export, and its axes that may have any length.
    input_shape: tuple[int, ...]
    dynamic_axes: dict[int, str]
    screens_per_batch: int

    @staticmethod
    @abstractmethod
    def make_examples(picture: Pixels, canvas: Canvas) -> list[Example]: ...

    @abstractmethod
    def add(self, example: Example) -> None: ...

    @abstractmethod
    def loss(self, batches: int, device: str) -> Tensor: ...


class FinderObjective(Objective):
    """The engine runs the finder on tiles of many shapes, so it is trained on such tiles too."""

    PIXELS_PER_BATCH = 400_000
    # The engine discards outputs within this many pixels of a tile's edge.
    EDGE_MARGIN = 8

    def __init__(self) -> None:
        self.network = Finder()
        self.screens_per_batch = 1
        self.input_shape = (1, 1, 64, 64)
        self.dynamic_axes = {2: "height", 3: "width"}
        self.buffer: deque[Example] = deque(maxlen=1500)

    @staticmethod
    def make_examples(picture: Pixels, canvas: Canvas) -> list[Example]:
        if chance(0.05):
            return [examples.downscaled_example(picture, canvas.lines)]
        return [(picture, examples.cells(canvas.lines))]

    def add(self, example: Example) -> None:
        self.buffer.append(example)

    def loss(self, batches: int, device: str) -> Tensor:
        height, width = 16 * random.randint(4, 14), 16 * random.randint(8, 20)
        count = batches * self.PIXELS_PER_BATCH // (height * width)
        tiles = (examples.tile(*it, width, height) for it in random.choices(self.buffer, k=count))
        parts = zip(*tiles, strict=True)
        luma, target = (torch.from_numpy(np.stack(part)).to(device).float() for part in parts)
        rows, columns = (
            self.EDGE_MARGIN // examples.CELL_HEIGHT,
            self.EDGE_MARGIN // examples.CELL_WIDTH,
        )
        inner = np.s_[..., rows:-rows, columns:-columns]
        predicted = self.network(luma[:, None]).float()[inner]
        target = target[inner]
        inside = target[:, 0]
        # Large text has more cells, and must not outweigh small text.
        weight = inside * torch.exp(-target[:, 1])
        errors = functional.smooth_l1_loss(
            predicted[:, 1:], target[:, 1:], reduction="none", beta=0.05
        )
        shape = (errors.sum(1) * weight).sum() / weight.sum().clamp(1)
        return 6 * functional.binary_cross_entropy_with_logits(predicted[:, 0], inside) + shape


class ReaderObjective(Objective):
    # Strips of similar width are batched together, so that little of a batch is padding. Each width
    # is a multiple of 24, for `DepthwiseConv`.
    WIDTHS = (72, 144, 264, examples.MAX_STRIP_WIDTH)
    COLUMNS_PER_BATCH = 14_000
    LOSS_DAMPING = 8
    MASKED_LOG_PROB = -40

    def __init__(self) -> None:
        self.network = Reader()
        self.screens_per_batch = 2
        self.input_shape = (1, 1, examples.STRIP_HEIGHT, 64)
        self.dynamic_axes = {3: "width"}
        self.buffer: dict[int, deque[Example]] = {it: deque(maxlen=20_000) for it in self.WIDTHS}

    @staticmethod
    def make_examples(picture: Pixels, canvas: Canvas) -> list[Example]:
        return list(examples.strips(picture, canvas.lines, canvas.icons))

    def add(self, example: Example) -> None:
        needed = example[0].shape[1] + examples.LAG
        if width := next((it for it in self.WIDTHS if needed <= it), None):
            self.buffer[width].append(example)

    def loss(self, batches: int, device: str) -> Tensor:
        columns = batches * self.COLUMNS_PER_BATCH
        fractions = zip(self.WIDTHS, (0.1, 0.15, 0.25, 0.5), strict=True)
        losses = (
            self.loss_at(it, round(fraction * columns / it), device) for it, fraction in fractions
        )
        return 16 * sum(losses) / columns

    def loss_at(self, width: int, count: int, device: str) -> Tensor:
        strips, transcripts = zip(*random.choices(self.buffer[width], k=count), strict=True)
        padded = np.zeros((count, 1, examples.STRIP_HEIGHT, width), np.float32)
        for row, strip in zip(padded, strips, strict=True):
            row[0, :, : strip.shape[1]] = strip
        scores = self.network(torch.from_numpy(padded).to(device)).float().log_softmax(2)
        masked = np.ones(scores.shape, np.bool_)
        masked[..., 0] = False
        for steps, transcript in zip(masked, transcripts, strict=True):
            for number, first, end in transcript.windows.tolist():
                steps[max(first, 0) : end, number] = False
            steps[[it for it in transcript.foreign_steps if 0 <= it < len(steps)], 0] = True
        # The gradient of PyTorch's CTC loss is right only for probabilities that sum to one. So the
        # masked classes' probability goes to an extra class, which no transcript has.
        mask = torch.from_numpy(masked).to(device)
        masked_total = scores.masked_fill(~mask, self.MASKED_LOG_PROB).logsumexp(2, keepdim=True)
        scores = torch.cat([scores.masked_fill(mask, self.MASKED_LOG_PROB), masked_total], 2)
        losses = functional.ctc_loss(
            scores.transpose(0, 1),
            torch.tensor([number for it in transcripts for number in it.classes], device=device),
            [scores.shape[1]] * count,
            [len(it.classes) for it in transcripts],
            reduction="none",
            zero_infinity=True,
        )
        # A few strips are illegible, and without damping would outweigh all the near misses.
        return self.LOSS_DAMPING * torch.log1p(losses / self.LOSS_DAMPING).sum()


OBJECTIVES: dict[str, type[Objective]] = {"finder": FinderObjective, "reader": ReaderObjective}
