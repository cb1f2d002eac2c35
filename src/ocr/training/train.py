"""Trains a network on screens that are generated meanwhile, and writes it for the engine."""

import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.utils.data import DataLoader, IterableDataset

from .assets import Assets
from .lessons import Example, Lesson, screens
from .muon import Muon

WARM_UP_STEPS = 100
# The rate falls to nothing over this share of the time, at its end.
DECAY_SHARE = 0.85
REPORTS = 30
FIRST_SCREENS = 200
GPU_BATCHES = 8


class Generated(IterableDataset):
    def __init__(self, assets: Assets, lesson: Lesson) -> None:
        self.assets, self.examples_of = assets, lesson.examples_of

    def __iter__(self) -> Iterator[list[Example]]:
        return itertools.starmap(self.examples_of, screens(self.assets))


def fastest_type(device: str) -> torch.dtype:
    """Without instructions for bfloat16, it is many times slower than float32."""
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32


def train(lesson: Lesson, assets: Assets, checkpoint: Path, seconds: float, rate: float) -> None:
    """Goes on from the checkpoint, if there is one, and writes it again at each report."""
    device, batches = ("cuda", GPU_BATCHES) if torch.cuda.is_available() else ("cpu", 1)
    cores = len(os.sched_getaffinity(0))
    # On a CPU, generating takes about a third of the time.
    workers = cores - 1 if device == "cuda" else cores // 3
    torch.set_num_threads(cores - workers)
    source = iter(DataLoader(Generated(assets, lesson), None, num_workers=workers, collate_fn=list))

    def generate(count: int) -> None:
        for example in itertools.chain.from_iterable(itertools.islice(source, count)):
            lesson.keep(example)

    network = lesson.network
    if checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint, "cpu"))
    network.to(device, memory_format=torch.channels_last)
    # Muon is for the inner layers that mix channels.
    kernels = [it for it in network.parameters() if it.dim() == 4 and it.shape[1] > 1][:-1]
    others = [it for it in network.parameters() if not any(it is kernel for kernel in kernels)]
    dtype = fastest_type(device)
    muon = Muon(kernels, dtype)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    generate(FIRST_SCREENS)
    began, steps = time.monotonic(), 0
    for report in range(1, REPORTS + 1):
        losses = []
        while (done := (time.monotonic() - began) / seconds) < report / REPORTS:
            generate(batches * lesson.screens_per_batch)
            with torch.autocast(device, enabled=dtype is torch.bfloat16, dtype=torch.bfloat16):
                loss = lesson.loss(batches, device)
            network.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            steps += 1
            rate_now = rate * min(1, steps / WARM_UP_STEPS, (1 - done) / DECAY_SHARE)
            adam.param_groups[0]["lr"] = rate_now
            adam.step()
            muon.step(rate_now)
            losses.append(loss.item())
        if losses:
            print(
                f"{checkpoint.stem}: step {steps}, loss {sum(losses) / len(losses):.4f}", flush=True
            )
            torch.save(network.state_dict(), checkpoint)


def export(lesson: Lesson, checkpoint: Path, file: Path) -> None:
    network = lesson.network.cpu().eval()
    network.load_state_dict(torch.load(checkpoint, "cpu"))
    torch.onnx.export(
        network,
        (torch.zeros(lesson.input_shape),),
        file,
        input_names=["input"],
        dynamic_axes={"input": lesson.free_axes},
        opset_version=17,
        dynamo=False,
    )
