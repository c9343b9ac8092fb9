"""Reductions, running totals, windows and sorting."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, is_float
from mxjax._core.interpreter.rules import supported
from mxjax.export.onnx.builder import BOOL, INT64, Builder, Tensor, placeholder
from mxjax.export.onnx.dtypes import working_dtype
from mxjax.export.onnx.jaxprs import defined_in_jax
from mxjax.export.onnx.primitives.elementwise import is_nan
from mxjax.export.onnx.primitives.layout import pad
from mxjax.export.onnx.rules import primitive

_COMBINATIONS = {"Sum": "Add", "Max": "Max", "Min": "Min"}


def _neutral(kind: str, dtype: np.dtype) -> Any:
    if kind in ("Sum", "Prod") or dtype == BOOL:
        return int(kind in ("Prod", "Min"))
    if jnp.issubdtype(dtype, jnp.floating):
        return np.inf if kind == "Min" else -np.inf
    return np.iinfo(dtype).max if kind == "Min" else np.iinfo(dtype).min


def _reduce(kind: str, g: Builder, x: Tensor, *, axes: Sequence[int]) -> Tensor:
    if 0 in x.shape:
        return g.full([n for i, n in enumerate(x.shape) if i not in axes], _neutral(kind, x.dtype), x.dtype)
    reduced = g.reduce(f"Reduce{kind}", x, axes)
    if kind in ("Max", "Min") and is_float(x):  # runtimes may pass over NaN
        return g.where(g.reduce("ReduceMax", is_nan(g, x), axes), np.nan, reduced)
    return reduced


def _reduce_logic(kind: str, g: Builder, x: Tensor, *, axes: Sequence[int]) -> Tensor:
    supported(x.dtype == BOOL, "a reduction of bits")
    return _reduce(kind, g, x, axes=axes)


def _position(op_type: str, g: Builder, x: Tensor, *, axes: Sequence[int], result: Any) -> Tensor:
    """The first NaN wins."""

    def best(op_type: str, x: Tensor) -> Tensor:
        return g.op(op_type, x, shape=result.shape, dtype=INT64, axis=axes[0], keepdims=0)

    if not is_float(x):
        return best(op_type, x)
    missing = g.cast(is_nan(g, x), np.int32)
    return g.where(
        g.cast(g.reduce("ReduceMax", missing, axes), BOOL), best("ArgMax", missing), best(op_type, x)
    )


def _reduce_window(
    kind: str,
    g: Builder,
    x: Tensor,
    *,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Sequence[tuple[int, int]],
    base_dilation: Sequence[int],
    window_dilation: Sequence[int],
    result: Any,
) -> Tensor:
    """One axis at a time, by shifted slices. Unlike ONNX's pooling, that takes any axes and any dtype."""
    config = [(*edges, spread - 1) for edges, spread in zip(padding, base_dilation)]
    x = pad(g, x, g.constant(_neutral(kind, x.dtype), x.dtype), padding_config=config)
    for axis, (size, stride, gap, count) in enumerate(
        zip(window_dimensions, window_strides, window_dilation, result.shape)
    ):
        if size == x.shape[axis] != 1:
            x = g.reshape(_reduce(kind, g, x, axes=[axis]), (*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        else:
            views = [g.slice(x, axis, i * gap, count, stride) for i in range(size)]
            x = functools.reduce(functools.partial(g.elementwise, _COMBINATIONS[kind]), views)
    return x


for _kind in ("Sum", "Prod", "Max", "Min"):
    primitive(f"reduce_{_kind.lower()}")(functools.partial(_reduce, _kind))
for _kind in _COMBINATIONS:
    primitive(f"reduce_window_{_kind.lower()}")(functools.partial(_reduce_window, _kind))
primitive("reduce_and")(functools.partial(_reduce_logic, "Min"))
primitive("reduce_or")(functools.partial(_reduce_logic, "Max"))
primitive("argmax")(functools.partial(_position, "ArgMax"))
primitive("argmin")(functools.partial(_position, "ArgMin"))


@primitive("cumsum")
def _cumsum(g: Builder, x: Tensor, *, axis: int, reverse: bool) -> Tensor:
    return g.op("CumSum", x, g.constant(axis, np.int32), reverse=int(reverse))


def _running(kind: str, combine: Callable[..., Array], x: Array, *, axis: int, reverse: bool) -> Array:
    rows = jnp.moveaxis(x, axis, 0)
    start = jnp.full(rows.shape[1:], _neutral(kind, x.dtype), x.dtype)
    return jnp.moveaxis(lax.scan(lambda a, b: (combine(a, b),) * 2, start, rows, reverse=reverse)[1], 0, axis)


for _kind, _combine in (("Prod", lax.mul), ("Max", lax.max), ("Min", lax.min)):
    defined_in_jax(f"cum{_kind.lower()}")(functools.partial(_running, _kind, _combine))


def ranking(g: Builder, x: Tensor, axis: int, count: Any, largest: bool) -> Tensor:
    """The positions of the first `count` elements in order. Ties keep theirs, and NaN ranks as infinity."""
    if x.dtype == np.uint64:
        x = g.elementwise("BitwiseXor", x, 2**63)
    x = g.cast(g.where(is_nan(g, x), np.inf, x) if is_float(x) else x, working_dtype("TopK", x.dtype))
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    outputs = [placeholder(shape, x.dtype), placeholder(shape, INT64)]
    return g.step("TopK", [x, g.integers([count])], outputs, axis=axis, largest=int(largest))[1]


def pick(g: Builder, x: Tensor, positions: Tensor, axis: int) -> Tensor:
    return g.op("GatherElements", x, positions, shape=positions.shape, axis=axis)


@primitive("top_k")
def _top_k(g: Builder, x: Tensor, *, k: Any, axis: int = -1) -> list[Tensor]:
    positions = ranking(g, x, axis % x.ndim, k, largest=True)
    return [pick(g, x, positions, axis), positions]


@primitive("sort")
def _sort(g: Builder, *operands: Tensor, dimension: int, num_keys: int) -> list[Tensor]:
    """A stable sort by each key, from the last to the first."""
    arrays = list(operands)
    for key in reversed(range(num_keys)):
        positions = ranking(g, arrays[key], dimension, arrays[key].shape[dimension], largest=False)
        arrays = [pick(g, x, positions, dimension) for x in arrays]
    return arrays
