"""Inputs and weights that are the same in every process."""

import zlib
from typing import Any

import numpy as np


def seeded(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A sensibly scaled value for the variable `name`."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    if name.endswith(("gamma", "_var")):
        return random.uniform(0.8, 1.2, shape).astype("float32")
    scale = np.sqrt(3 / np.prod(shape[1:])) if name.endswith("weight") and len(shape) > 1 else 0.05
    return random.uniform(-scale, scale, shape).astype("float32")


def noise(*shape: int) -> np.ndarray:
    return np.random.RandomState(len(shape)).randn(*shape).astype("float32")


def whole(high: int, *shape: int) -> np.ndarray:
    return np.random.RandomState(0).randint(0, high, shape).astype("float32")


def images(network: str, batch: int) -> np.ndarray:
    size = 299 if network.startswith("inception") else 224
    return noise(batch, 3, size, size)


def tokens(batch: int) -> np.ndarray:
    return whole(1000, 128, batch)


def weights_of(symbol: Any, data: np.ndarray) -> dict[str, np.ndarray]:
    arguments, _, states = symbol.infer_shape(data=data.shape)
    shapes = dict(zip(symbol.list_arguments() + symbol.list_auxiliary_states(), arguments + states))
    return {name: seeded(name, shape) for name, shape in shapes.items() if name != "data"}
