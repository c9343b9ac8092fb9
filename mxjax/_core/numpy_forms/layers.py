"""What the forms of neural network layers share: their dtypes, and the slices that a sliding window reads."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.numpy_forms.registry import Condition, Function, NumpyForm, numpy_form

Result = tuple[Sequence[Any], Any]
"""What a form returns."""
Slices = tuple[slice, ...]


def layer_form(
    *definitions: Any, when: Condition | None = None, differentiable: bool = True, half: bool = True
) -> Callable[[Function], Function]:
    """Register a form for inputs that are not empty, of which the first is float32 or float64.

    With `half` it also serves float16, by computing in float32.
    """

    def taking(*dtypes: str) -> Callable[[Any], Any]:
        def accepts(settings: Any, inputs: Sequence[Any]) -> Any:
            fits = inputs[0].dtype in dtypes and all(x.shape and 0 not in x.shape for x in inputs)
            return fits and (when is None or when(settings, inputs))

        return numpy_form(*definitions, when=accepts, differentiable=differentiable)

    def register(form: Function) -> Function:
        taking("float32", "float64")(form)
        if half:
            taking("float16")(_in_float32(form))
        return form

    return register


def _in_float32(form: NumpyForm) -> NumpyForm:
    def widened(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [x.astype(np.float32) if x.dtype == np.float16 else x for x in arrays]

    def half_form(*inputs: np.ndarray, **settings: Any) -> Result:
        outputs, pull = form(*widened(inputs), **settings)

        def pullback(needed: Sequence[bool], *cotangents: np.ndarray) -> list[Any]:
            assert pull
            gradients = pull(needed, *widened(cotangents))
            return [g if g is None else g.astype(x.dtype) for g, x in zip(gradients, inputs)]

        return [x.astype(np.float16) for x in outputs], pull and pullback

    return half_form


@functools.lru_cache(1024)
def axis_taps(size: int, count: int, offsets: range, stride: int) -> list[tuple[slice, slice]]:
    """For each offset, those of `count` windows that find it inside the data, and where in the data."""
    pairs = []
    for offset in offsets:
        first = max(-(offset // stride), 0)
        end = max(min(count, -((offset - size) // stride)), first)
        pairs.append((slice(first, end), slice(offset + first * stride, offset + end * stride, stride)))
    return pairs


@functools.lru_cache(256)
def taps(
    size: Shape, positions: Shape, kernel: Shape, stride: Shape, dilate: Shape, pad: Shape
) -> list[tuple[Slices, Slices]]:
    """`axis_taps` over all spatial axes, for each kernel element in row-major order."""
    axes = [
        axis_taps(n, count, range(-p, k * d - p, d), s)
        for n, count, k, s, d, p in zip(size, positions, kernel, stride, dilate, pad)
    ]
    return [(tuple(w for w, _ in tap), tuple(d for _, d in tap)) for tap in itertools.product(*axes)]
