"""Resizing of feature maps, and the operators that prepare an image for a network."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import MAX_LENGTH, Shape
from mxjax._core.errors import require
from mxjax._core.numpy_forms.common import Result, floats, numbers, passes
from mxjax._core.numpy_forms.convolutions import deconvolution
from mxjax._core.numpy_forms.layers import layer_form
from mxjax._core.numpy_forms.pools import pool_globally
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.attributes import Settings
from mxjax.ops import images, resizing
from mxjax.ops.image_filters import LANCZOS, NEAREST, Filter, resize_image, resized_shape


def _weighted(x: np.ndarray, axis: int, indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    taken = x.take(indices, axis, mode="clip")
    taken *= weights.astype(x.dtype).reshape(-1, *(1,) * (x.ndim - axis - 1))
    return taken


def _filtered(data: np.ndarray, filters: dict[int, Filter]) -> Result:
    """Filter some axes in turn."""
    output = data
    for axis, (indices, weights) in filters.items():
        x, output = output, _weighted(output, axis, indices[:, 0], weights[:, 0])
        for tap in range(1, indices.shape[1]):
            output += _weighted(x, axis, indices[:, tap], weights[:, tap])

    def pullback(needed: Sequence[bool], gradient: np.ndarray) -> list[Any]:
        for axis, (indices, weights) in reversed(filters.items()):
            dy = np.ascontiguousarray(gradient.swapaxes(0, axis))
            total = np.zeros((data.shape[axis], *dy.shape[1:]), dy.dtype)
            for row, sources, factors in zip(dy, indices.tolist(), weights.tolist()):
                for source, factor in zip(sources, factors):
                    total[source] += row * factor
            gradient = total.swapaxes(0, axis)
        return [gradient, None][: len(needed)]

    return [output], pullback


def _bilinear_size(data: Shape, like: Shape | None = None, **settings: Any) -> Shape:
    size = resizing.bilinear_size(data[2:], like and like[2:], settings)
    require(len(size) == 2 and min(size) > 0 and max(size) <= MAX_LENGTH, "the definition refuses this size")
    return size


@layer_form(resizing.bilinear_resize_2d, when=passes(_bilinear_size))
def bilinear_resize_2d(*inputs: np.ndarray, **settings: Any) -> Result:
    old, new = inputs[0].shape[2:], _bilinear_size(*[x.shape for x in inputs], **settings)
    changed = [i for i in (1, 0) if old[i] != new[i]]
    filters = {2 + i: resizing.bilinear_filter(old[i], new[i], settings["align_corners"]) for i in changed}
    return _filtered(inputs[0], filters)


@layer_form(
    resizing.adaptive_avg_pooling_2d,
    when=lambda settings, inputs: (
        len(settings["output_size"]) <= 2
        and all(0 < n <= MAX_LENGTH for n in (*settings["output_size"], *inputs[0].shape[2:]))
    ),
)
def adaptive_avg_pooling_2d(data: np.ndarray, *, output_size: Shape) -> Result:
    if math.prod(output_size) == 1:
        output, pull = pool_globally(data, "avg")
        return [output], lambda needed, cotangent: [pull(cotangent)]
    filters = {}
    for axis, new in zip((2, 3), output_size * 2):
        steps, old = np.arange(new)[:, None], data.shape[axis]
        start, end = steps * old // new, -(-(steps + 1) * old // new)
        indices = start + np.arange((end - start).max())
        filters[axis] = np.minimum(indices, end - 1), (indices < end) / (end - start)
    return _filtered(data, filters)


@layer_form(
    resizing.up_sampling,
    when=lambda settings, inputs: settings["sample_type"] == "nearest" and len(inputs) == 1,
)
def upsample_nearest(data: np.ndarray, *, scale: int, **settings: Any) -> Result:
    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[Any]:
        rows: Any = sum(cotangent[:, :, i::scale] for i in range(scale))
        return [sum(rows[..., i::scale] for i in range(scale))]

    return [data.repeat(scale, 3).repeat(scale, 2)], pullback


@layer_form(
    resizing.up_sampling,
    when=lambda settings, inputs: (
        settings["sample_type"] == "bilinear" and settings["num_filter"] in (0, inputs[0].shape[1])
    ),
)
def upsample_bilinear(data: np.ndarray, weight: np.ndarray, *, scale: int, **settings: Any) -> Result:
    window = {"kernel": weight.shape[2:], "stride": (scale,) * 2, "dilate": (), "pad": (scale // 2,) * 2}
    return deconvolution(data, weight, **window, adj=(), target_shape=(), num_group=len(weight), layout=None)


def _is_image(settings: Settings, inputs: Sequence[Any]) -> bool:
    return numbers(settings, inputs) and len(inputs[0].shape) in (3, 4) and 0 not in inputs[0].shape


@numpy_form(images.image_to_tensor, when=_is_image)
def image_to_tensor(data: np.ndarray) -> Result:
    output = data.swapaxes(-1, -2).swapaxes(-2, -3).astype(np.float32, order="C")
    output /= 255
    return [output], None


def _can_normalize(settings: Settings, inputs: Sequence[Any]) -> bool:
    if not (_is_image(settings, inputs) and floats(settings, inputs) and inputs[0].shape[-3] in (1, 3)):
        return False
    declared = images.image_normalize.operator.attributes  # type: ignore[attr-defined]
    return all(
        len(x) in (1, inputs[0].shape[-3]) or x == declared[name].default for name, x in settings.items()
    )


@layer_form(images.image_normalize, when=_can_normalize)
def image_normalize(data: np.ndarray, *, mean: Sequence[float], std: Sequence[float]) -> Result:
    centre, spread = (np.array(x[: data.shape[-3]], data.dtype)[:, None, None] for x in (mean, std))
    output = data - centre
    output /= spread
    return [output], lambda needed, cotangent: [cotangent / spread]


def _can_crop(settings: Settings, inputs: Sequence[Any]) -> bool:
    sides = zip((settings["y"], settings["x"]), (settings["height"], settings["width"]), inputs[0].shape[-3:])
    return _is_image(settings, inputs) and all(0 <= start < start + n <= size for start, n, size in sides)


@numpy_form(images.image_crop, when=_can_crop)
def image_crop(data: np.ndarray, *, x: int, y: int, width: int, height: int) -> Result:
    return [data[..., y : y + height, x : x + width, :]], None


def _can_resize(settings: Settings, inputs: Sequence[Any]) -> bool:
    if not (_is_image(settings, inputs) and len(settings["size"]) in (1, 2)):
        return False
    size = resized_shape(inputs[0].shape[-3:-1], settings["size"], settings["keep_ratio"])
    return NEAREST <= settings["interp"] <= LANCZOS and min(size) > 0 and max(size) <= MAX_LENGTH


@numpy_form(images.image_resize, when=_can_resize)
def image_resize(data: np.ndarray, *, size: Shape, keep_ratio: bool, interp: int) -> Result:
    return [resize_image(data, *resized_shape(data.shape[-3:-1], size, keep_ratio), interp)], None
