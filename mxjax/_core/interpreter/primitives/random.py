"""Random keys and bits, the same as XLA's."""

import math
from typing import Any

import numpy as np

from mxjax._core import threefry
from mxjax._core.arrays import Shape
from mxjax._core.interpreter.rules import KEY, Kernel, builder, kernel, supported


@kernel("random_wrap", returns="view")
def _wrap(words: Any, *, impl: Any = None) -> Any:
    return np.ascontiguousarray(words).view(KEY)[..., 0]


@kernel("random_unwrap", returns="view")
def _unwrap(keys: Any) -> Any:
    return np.asarray(keys)[..., None].view(np.uint32)


@kernel("random_seed")
def _seed(seeds: Any, *, impl: Any) -> Any:
    high = seeds >> 32 if seeds.itemsize == 8 else np.zeros_like(seeds)
    return _wrap(np.stack([high, seeds], -1).astype(np.uint32))


def _hash(keys: Any, counters: Any) -> tuple[Any, Any]:
    words = _unwrap(keys)
    return threefry.threefry2x32((words[..., 0], words[..., 1]), np.uint32(0), counters)


def _hash_each(keys: Any, shape: Shape) -> tuple[Any, Any]:
    counters = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
    return _hash(keys[(..., *[None] * len(shape))], counters)


@kernel("random_fold_in")
def _fold_in(keys: Any, data: Any) -> Any:
    if keys.ndim or data.ndim:
        return _wrap(np.stack(_hash(keys, data), -1))
    return _wrap(threefry.fold_in(_unwrap(keys), data))


@kernel("random_split")
def _split(keys: Any, *, shape: Shape) -> Any:
    if keys.ndim:
        return _wrap(np.stack(_hash_each(keys, shape), -1))
    return _wrap(threefry.split(_unwrap(keys), math.prod(shape))).reshape(shape)


@builder("random_bits", multiple=True)
def _bits(*, bit_width: int, shape: Shape, result_dtype: np.dtype, num_streams: int = 1) -> Kernel:
    supported(num_streams == 1, "several streams of random bits")

    def bits(keys: Any) -> list[Any]:
        if not keys.ndim:
            return [threefry.random_bits(_unwrap(keys), bit_width, shape)]
        high, low = _hash_each(keys, shape)
        return [high.astype(np.uint64) << 32 | low if bit_width == 64 else (high ^ low).astype(result_dtype)]

    return bits


@kernel("threefry2x32", multiple=True)
def _threefry(first: Any, second: Any, high: Any, low: Any) -> tuple[Any, Any]:
    return threefry.threefry2x32((first, second), high, low)
