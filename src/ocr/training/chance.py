"""Random choices."""

import random
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


def chance(share: float) -> bool:
    return random.random() < share


def weighted(weights: Mapping[T, float]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]
