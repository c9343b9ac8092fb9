"""Sorting, as `TopK`. The operators' own definitions sort the bits of floats, which ONNX cannot read."""

import math
from typing import Any

from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.primitives.reductions import pick, ranking
from mxjax.export.onnx.rules import layer


@layer("topk", standalone=True)
def _topk(
    g: Builder, data: Tensor, *, axis: int | None, k: int, ret_typ: str, is_ascend: bool, dtype: Any
) -> list[Tensor] | None:
    if not data.ndim:
        return None
    rows = g.reshape(data, (math.prod(data.shape),)) if axis is None else data
    axis = (axis or 0) % rows.ndim
    positions = ranking(g, rows, axis, k if k > 0 else rows.shape[axis], largest=not is_ascend)
    if ret_typ == "mask":
        zeros, ones = g.full(rows.shape, 0, data.dtype), g.full(positions.shape, 1, data.dtype)
        return [
            g.reshape(
                g.op("ScatterElements", zeros, positions, ones, shape=rows.shape, axis=axis), data.shape
            )
        ]
    values, indices = pick(g, rows, positions, axis), g.cast(positions, dtype)
    return {"value": [values], "indices": [indices], "both": [values, indices]}[ret_typ]


@layer("sort")
def _sort(g: Builder, data: Tensor, *, axis: int | None, is_ascend: bool) -> list[Tensor] | None:
    return _topk(g, data, axis=axis, k=0, ret_typ="value", is_ascend=is_ascend, dtype="int64")


@layer("argsort")
def _argsort(
    g: Builder, data: Tensor, *, axis: int | None, is_ascend: bool, dtype: Any
) -> list[Tensor] | None:
    return _topk(g, data, axis=axis, k=0, ret_typ="indices", is_ascend=is_ascend, dtype=dtype)
