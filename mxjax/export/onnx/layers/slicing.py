"""Slices that must fit in a free length. JAX wants proof that they do, and ONNX can check it as it runs."""

from typing import Any

from mxjax._core.arrays import Shape, normalize_axis
from mxjax._core.sizes import is_free
from mxjax.export.onnx.builder import Builder, Tensor, placeholder
from mxjax.export.onnx.rules import layer
from mxjax.ops.slicing import axis_bounds, crop_window, slice_like_shape


def _part(g: Builder, x: Tensor, axis: int, start: Any, count: Any) -> Tensor:
    """`Split` rejects a part that does not fit, which `Slice` would shorten."""
    sizes = (start, count, x.shape[axis] - start - count)
    if count == x.shape[axis] or not is_free(*sizes):
        return g.slice(x, axis, start, count)
    parts = [placeholder((*x.shape[:axis], n, *x.shape[axis + 1 :]), x.dtype) for n in sizes]
    return g.step("Split", [x, g.integers(sizes)], parts, axis=axis)[1]


@layer("slice_axis", standalone=True)
def _slice_axis(g: Builder, data: Tensor, *, axis: int, begin: int, end: int | None) -> Tensor:
    axis = normalize_axis(axis, data.ndim)
    start, stop = axis_bounds(data.shape[axis], begin, end)
    return _part(g, data, axis, start, stop - start)


@layer("slice_like", standalone=True)
def _slice_like(g: Builder, data: Tensor, like: Tensor, *, axes: Shape) -> Tensor:
    for axis, count in enumerate(slice_like_shape(data.shape, like.shape, axes)):
        data = _part(g, data, axis, 0, count)
    return data


@layer("Crop", standalone=True)
def _crop(g: Builder, *data: Tensor, offset: Shape, h_w: Shape, center_crop: bool) -> Tensor:
    start, size = crop_window([x.shape for x in data], offset, h_w, center_crop)
    return _part(g, _part(g, data[0], 2, start[0], size[0]), 3, start[1], size[1])
