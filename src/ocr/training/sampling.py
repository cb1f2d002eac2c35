"""Helpers for random sampling."""

import random
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


def chance(probability: float) -> bool:
    return random.random() < probability


def weighted_choice(weights: Mapping[T, float]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]
