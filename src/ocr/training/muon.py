"""The Muon optimiser of Keller Jordan and others, for convolution kernels.

PyTorch's own takes only matrices.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05


def orthogonalised(matrix: Tensor) -> Tensor:
    """Brings all singular values near to 1, by five steps of a Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Muon:
    def __init__(self, kernels: Iterable[Tensor], dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.velocities = {kernel: torch.zeros_like(kernel) for kernel in kernels}

    def step(self, rate: float) -> None:
        """Takes a step of about the size that AdamW takes at that rate."""
        for kernel, velocity in self.velocities.items():
            velocity.lerp_(kernel.grad, 1 - MOMENTUM)
            matrix = kernel.grad.lerp(velocity, MOMENTUM).flatten(1).to(self.dtype)
            direction = orthogonalised(matrix).reshape(kernel.shape)
            kernel.data.mul_(1 - rate * WEIGHT_DECAY)
            kernel.data.add_(direction, alpha=-0.2 * rate * max(matrix.shape) ** 0.5)
