"""Random bits. They come from the runtime's own generator, so keys are zeros that nothing reads."""

from typing import Any

import numpy as np

from mxjax.export.onnx.builder import INT64, Builder, Tensor
from mxjax.export.onnx.rules import primitive

_GOLDEN_RATIO = 0x9E3779B9


@primitive("random_seed", "random_split", "random_fold_in", "random_wrap", "random_unwrap")
def _keys(g: Builder, *operands: Tensor, result: Any) -> Tensor:
    return g.full(result.shape, 0, result.dtype)


@primitive("random_bits")
def _bits(g: Builder, keys: Tensor, *, result: Any) -> Tensor:
    def word() -> Tensor:
        like = g.full(result.shape, 0, np.float64)
        drawn = g.op("RandomUniformLike", like, shape=result.shape, high=2.0**32)
        # ONNX Runtime gives its nodes equal or neighbouring seeds. An odd factor for each sets them apart.
        factor = next(g.counter) * _GOLDEN_RATIO % 2**32 | 1
        return g.elementwise("Mul", g.cast(g.cast(drawn, INT64), np.uint32), factor)

    if result.dtype.itemsize < 8:
        return g.elementwise("BitShift", word(), 32 - 8 * result.dtype.itemsize, direction="RIGHT")
    high, low = g.cast(word(), np.uint64), g.cast(word(), np.uint64)
    return g.elementwise("BitwiseOr", g.elementwise("BitShift", high, 32, direction="LEFT"), low)
