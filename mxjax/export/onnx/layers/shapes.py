"""Layers that pad, resize, rearrange or cast."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax.export.onnx.builder import FLOAT32, Builder, Tensor
from mxjax.export.onnx.layers.windows import deconvolution
from mxjax.export.onnx.rules import layer


@layer("Flatten")
def _flatten(g: Builder, data: Tensor) -> Tensor | None:
    return g.op("Flatten", data) if data.value is None else None


@layer("Cast")
def _cast(g: Builder, data: Tensor, *, result: Any) -> Tensor:
    """A float wraps around in a narrow integer."""
    is_narrow = result.dtype.kind in "iu" and result.dtype.itemsize < 4
    return g.cast(g.cast(data, np.int32) if is_narrow else data, result.dtype)


@layer("Pad")
def _pad(g: Builder, data: Tensor, *, mode: str, pad_width: Sequence[int]) -> Tensor | None:
    if mode == "constant" or min(pad_width) < 0:
        return None
    return g.op("Pad", data, g.integers([*pad_width[::2], *pad_width[1::2]]), mode=mode)


@layer("depth_to_space")
def _depth_to_space(g: Builder, data: Tensor, *, block_size: int) -> Tensor:
    return g.op("DepthToSpace", data, blocksize=block_size)


@layer("space_to_depth")
def _space_to_depth(g: Builder, data: Tensor, *, block_size: int) -> Tensor:
    return g.op("SpaceToDepth", data, blocksize=block_size)


@layer("UpSampling")
def _up_sampling(g: Builder, data: Tensor, *others: Tensor, scale: int, sample_type: str) -> Tensor | None:
    if sample_type == "bilinear":
        window: Any = {"kernel": others[0].shape[2:], "stride": (scale,) * 2, "pad": (scale // 2,) * 2}
        return deconvolution(g, data, *others, **window, num_group=data.shape[1])
    if others or data.dtype == "float64":
        return None
    scales = g.constant([1, 1, scale, scale], FLOAT32)
    return g.op(
        "Resize", data, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )


@layer("_contrib_BilinearResize2D")
def _bilinear_resize(
    g: Builder, data: Tensor, *like: Tensor, align_corners: bool, result: Any
) -> Tensor | None:
    if data.dtype == "float64":
        return None
    # Unlike `half_pixel`, this fills a length of 1 from the first pixel, as MXNet does.
    alignment = "align_corners" if align_corners else "pytorch_half_pixel"
    sizes = g.integers(result.shape)
    return g.op("Resize", data, None, None, sizes, mode="linear", coordinate_transformation_mode=alignment)
