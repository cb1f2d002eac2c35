"""Trains a network on screens that are generated on the fly, and exports it for the engine."""

import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.utils.data import DataLoader, IterableDataset

from .assets import Assets
from .muon import Muon
from .objectives import Example, Objective, screens

WARM_UP_STEPS = 100
# The learning rate falls to zero over this last fraction of the time.
DECAY_FRACTION = 0.85
REPORTS = 30
INITIAL_SCREENS = 200
GPU_BATCHES = 8


class GeneratedDataset(IterableDataset):
    def __init__(self, assets: Assets, objective: Objective) -> None:
        self.assets = assets
        self.make_examples = objective.make_examples

    def __iter__(self) -> Iterator[list[Example]]:
        return itertools.starmap(self.make_examples, screens(self.assets))


def fastest_dtype(device: str) -> torch.dtype:
    """Chooses bfloat16 only with hardware support, without which it is far slower than float32."""
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32


def train(
    objective: Objective, assets: Assets, checkpoint: Path, seconds: float, rate: float
) -> None:
    """Resumes from the checkpoint, if there is one, and saves it at each report."""
    device, batches = ("cuda", GPU_BATCHES) if torch.cuda.is_available() else ("cpu", 1)
    cores = len(os.sched_getaffinity(0))
    # On a CPU, generating takes about a third of the time.
    workers = cores - 1 if device == "cuda" else cores // 3
    torch.set_num_threads(cores - workers)
    source = iter(
        DataLoader(GeneratedDataset(assets, objective), None, num_workers=workers, collate_fn=list)
    )

    def generate(count: int) -> None:
        for example in itertools.chain.from_iterable(itertools.islice(source, count)):
            objective.add(example)

    network = objective.network
    if checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint, "cpu"))
    network.to(device, memory_format=torch.channels_last)
    # Muon is for the inner layers that mix channels.
    kernels = [it for it in network.parameters() if it.dim() == 4 and it.shape[1] > 1][:-1]
    others = [it for it in network.parameters() if not any(it is kernel for kernel in kernels)]
    dtype = fastest_dtype(device)
    muon = Muon(kernels, dtype)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    generate(INITIAL_SCREENS)
    started_at = time.monotonic()
    steps = 0
    for report in range(1, REPORTS + 1):
        losses = []
        while (progress := (time.monotonic() - started_at) / seconds) < report / REPORTS:
            generate(batches * objective.screens_per_batch)
            with torch.autocast(device, enabled=dtype is torch.bfloat16, dtype=torch.bfloat16):
                loss = objective.loss(batches, device)
            network.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            steps += 1
            current_rate = rate * min(1, steps / WARM_UP_STEPS, (1 - progress) / DECAY_FRACTION)
            adam.param_groups[0]["lr"] = current_rate
            adam.step()
            muon.step(current_rate)
            losses.append(loss.item())
        if losses:
            print(
                f"{checkpoint.stem}: step {steps}, loss {sum(losses) / len(losses):.4f}", flush=True
            )
            torch.save(network.state_dict(), checkpoint)


def export(objective: Objective, checkpoint: Path, file: Path) -> None:
    network = objective.network.cpu().eval()
    network.load_state_dict(torch.load(checkpoint, "cpu"))
    torch.onnx.export(
        network,
        (torch.zeros(objective.input_shape),),
        file,
        input_names=["input"],
        dynamic_axes={"input": objective.dynamic_axes},
        opset_version=17,
        dynamo=False,
    )
