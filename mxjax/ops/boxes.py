"""Bounding boxes: their two formats, their overlap, and their coding as offsets from anchors."""

from collections.abc import Sequence
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Array, as_index, convert, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, like_first

BoxFormat = Literal["corner", "center"]
"""`corner` is (left, top, right, bottom), and `center` is (x, y, width, height)."""


def fixed(array: Array) -> Array:
    """Float coordinates or scores, in at least 32 bits and without a gradient."""
    require_float(array)
    return lax.stop_gradient(array).astype(wide_float(array.dtype))


def to_corner(boxes: Array) -> Array:
    center, half = boxes[..., :2], boxes[..., 2:] / 2
    return jnp.concatenate([center - half, center + half], axis=-1)


def to_center(boxes: Array) -> Array:
    size = boxes[..., 2:] - boxes[..., :2]
    return jnp.concatenate([boxes[..., :2] + size / 2, size], axis=-1)


def overlap(first: Array | Sequence[Array], second: Array | Sequence[Array], margin: int = 0) -> Array:
    """Intersection over union of corner boxes, with the coordinates on axis 0 and the rest broadcast.

    A `margin` of 1 counts both end pixels of each side.
    """

    def area(left: Array, top: Array, right: Array, bottom: Array) -> Array:
        return jnp.maximum(right - left + margin, 0) * jnp.maximum(bottom - top + margin, 0)

    starts = (jnp.maximum(first[i], second[i]) for i in (0, 1))
    ends = (jnp.minimum(first[i], second[i]) for i in (2, 3))
    shared = area(*starts, *ends)
    return jnp.where(shared > 0, divide(shared, area(*first) + area(*second) - shared), 0)


def pairwise_overlap(first: Array, second: Array) -> Array:
    """The (n, m) overlaps of corner boxes of shapes (n, 4) and (m, 4)."""
    return overlap(first.T[:, :, None], second.T[:, None, :])


def to_offsets(boxes: Array, anchors: Array) -> Array:
    """Each center box's shift in units of its center anchor's size, and the log of their sizes' ratio."""
    size = anchors[..., 2:]
    return jnp.concatenate(
        [divide(boxes[..., :2] - anchors[..., :2], size), jnp.log(divide(boxes[..., 2:], size))], -1
    )


def from_offsets(offsets: Array, anchors: Array) -> Array:
    """The inverse of `to_offsets`."""
    size = anchors[..., 2:]
    return jnp.concatenate([offsets[..., :2] * size + anchors[..., :2], jnp.exp(offsets[..., 2:]) * size], -1)


@operator("_contrib_box_iou", exact_inputs=("lhs", "rhs"))
def box_iou(lhs: Array, rhs: Array, *, format: BoxFormat = "corner") -> Array:
    """Compute the intersection over union of every box in `lhs` with every box in `rhs`.

    Boxes that do not overlap give 0. The gradient is zero.

    Args:
        lhs, rhs: Boxes of shapes `(*a, 4)` and `(*b, 4)`, with at least two axes each.
        format: `corner` is (left, top, right, bottom), and `center` is (x, y, width, height).

    Returns:
        Overlaps from 0 to 1, of shape `(*a, *b)`.

    Examples:
        >>> others = jnp.array([[0.0, 0.0, 2.0, 1.0], [3.0, 3.0, 4.0, 4.0]])
        >>> ops.box_iou(jnp.array([[0.0, 0.0, 2.0, 2.0]]), others).tolist()
        [[0.5, 0.0]]
    """
    for boxes in (lhs, rhs):
        require(boxes.ndim >= 2 and boxes.shape[-1] == 4, f"needs shapes (..., count, 4), not {boxes.shape}")
    first, second = fixed(lhs).reshape(-1, 4), fixed(rhs).reshape(-1, 4)
    if format == "center":
        first, second = to_corner(first), to_corner(second)
    return pairwise_overlap(first, second).astype(lhs.dtype).reshape(lhs.shape[:-1] + rhs.shape[:-1])


def _encode_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["samples"] = (UNKNOWN, UNKNOWN)
    inputs["anchors"] = (*inputs["samples"], 4)
    batch, count, _ = outputs[0] = outputs[1] = inputs["anchors"]
    inputs["samples"] = inputs["matches"] = (batch, count)
    inputs["refs"] = (batch, UNKNOWN, 4)
    inputs["means"] = inputs["stds"] = (4,)


@operator(
    "_contrib_box_encode",
    outputs=("output0", "output1"),
    shapes=_encode_shapes,
    exact_inputs=("matches", "anchors", "refs"),
)
def box_encode(
    samples: Array, matches: Array, anchors: Array, refs: Array, means: Array, stds: Array
) -> tuple[Array, Array]:
    """Encode each anchor's matched box as offsets from the anchor, to train a detector.

    With centres (x, y) and sizes (w, h), the offsets of a box from an anchor `a` are `(x - xa) / wa`,
    `(y - ya) / ha`, `log(w / wa)` and `log(h / ha)`. The targets are `(offsets - means) / stds`. The gradient
    is zero.

    Args:
        samples: Shape (batch, n). An anchor is positive if its element is above 0.5.
        matches: Each anchor's index into `refs`, of shape (batch, n). It is clipped to the range.
        anchors: Corner boxes of shape (batch, n, 4).
        refs: The true corner boxes, of shape (batch, m, 4).
        means, stds: Shape (4,), to standardise the four offsets.

    Returns:
        The targets and a mask of ones, each of shape (batch, n, 4), and zero where an anchor is not positive.
    """
    boxes = jnp.take_along_axis(fixed(refs), as_index(matches)[..., None], axis=1, mode="clip")
    offsets = to_offsets(to_center(boxes), to_center(fixed(anchors)))
    targets = divide(offsets - fixed(means)[None, None], fixed(stds)[None, None])
    mask = jnp.broadcast_to(samples[..., None] > 0.5, anchors.shape)
    return jnp.where(mask, targets, 0).astype(anchors.dtype), mask.astype(anchors.dtype)


def _decode_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["data"] = (UNKNOWN, UNKNOWN, 4)
    like_first(inputs, outputs, settings)
    inputs["anchors"] = (1, inputs["data"][1], 4)


@operator("_contrib_box_decode", shapes=_decode_shapes, exact_inputs=("anchors",), gives_indices=True)
def box_decode(
    data: Array,
    anchors: Array,
    *,
    std0: Scalar = 1.0,
    std1: Scalar = 1.0,
    std2: Scalar = 1.0,
    std3: Scalar = 1.0,
    clip: Scalar = -1.0,
    format: BoxFormat = "center",
) -> Array:
    """Turn predicted offsets from anchors into corner boxes.

    Scaled offsets (dx, dy, dw, dh) move an anchor's centre by `dx * width` and `dy * height`, and multiply
    its sides by `exp(dw)` and `exp(dh)`. The gradient is zero.

    Args:
        data: Offsets of shape (batch, n, 4).
        anchors: Boxes of shape (1, n, 4).
        std0, std1, std2, std3: The factors by which the four offsets are first multiplied.
        clip: If positive, the most that the scaled `dw` and `dh` can be.
        format: That of `anchors`: `corner` is (left, top, right, bottom), and `center` is
            (x, y, width, height).

    Returns:
        Corner boxes of shape (batch, n, 4), whatever `format` is.

    Examples:
        >>> ops.box_decode(jnp.array([[[0.5, 0.0, 0.0, 0.0]]]), jnp.array([[[4.0, 4.0, 2.0, 2.0]]])).tolist()
        [[[4.0, 3.0, 6.0, 5.0]]]
    """
    offsets, bases = fixed(data), fixed(anchors)
    offsets *= jnp.stack([convert(std, offsets.dtype) for std in (std0, std1, std2, std3)])[None, None]
    cap = convert(clip, offsets.dtype)
    offsets = jnp.minimum(offsets, jnp.where((np.arange(4) >= 2) & (cap > 0), cap, jnp.inf)[None, None])
    boxes = from_offsets(offsets, to_center(bases) if format == "corner" else bases)
    return to_corner(boxes).astype(data.dtype)
