"""The single-shot detector's anchors, training targets and detections. All have a zero gradient."""

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, Shape, convert, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.batches import at_once, map_in_batches
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.platforms import on_accelerators
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots
from mxjax._core.sizes import arrays_for, at_least, grid, min_dim
from mxjax.ops.boxes import fixed, from_offsets, pairwise_overlap, to_center, to_corner, to_offsets
from mxjax.ops.matching import match_greedily
from mxjax.ops.slicing import without
from mxjax.ops.suppression import best_first, marked_first, suppress

Floats = tuple[float, ...]

LEAST_OVERLAP = 1e-6
"""An object gets no anchor of its own unless one overlaps it by more than this."""
_MOST_IMAGES_AT_ONCE = 64


def prior_geometry(
    shape: Shape, sizes: Floats, ratios: Floats, steps: Floats, offsets: Floats
) -> tuple[np.ndarray, Floats]:
    """The corner boxes around a pixel at the origin, and the steps between the pixels of a map of `shape`."""
    require(len(shape) >= 4, f"data must have shape (batch, channels, height, width), not {shape}")
    require(len(sizes) > 0 and len(ratios) > 0, "needs at least one size and one ratio")
    require(len(steps) == 2 and steps[0] * steps[1] >= 0, f"steps must be two of one sign, not {steps}")
    require(
        len(offsets) == 2 and 0 <= min(offsets) <= max(offsets) <= 1,
        f"offsets must be two numbers from 0 to 1, not {offsets}",
    )
    arrays = arrays_for(*shape[2:4])
    height, width = shape[2:4] if arrays is np else jnp.array(shape[2:4], wide_float("float64"))
    if min(steps) <= 0:
        steps = (1 / height, 1 / width)
    size, ratio = np.array([(s, ratios[0]) for s in sizes] + [(sizes[0], r) for r in ratios[1:]]).T
    half = arrays.stack([size * np.sqrt(ratio) * height / width, size / np.sqrt(ratio)], axis=1) / 2
    return arrays.hstack([-half, half]), steps


@operator("_contrib_MultiBoxPrior", gives_indices=True)
def multi_box_prior(
    data: Array,
    *,
    sizes: tuple[float, ...] = (1.0,),
    ratios: tuple[float, ...] = (1.0,),
    clip: bool = False,
    steps: tuple[float, ...] = (-1.0, -1.0),
    offsets: tuple[float, ...] = (0.5, 0.5),
) -> Array:
    """Make anchor boxes around each pixel of a feature map.

    A pixel gets each size at the first ratio, then the first size at each other ratio, not every pair. A box
    is `size / sqrt(ratio)` high and `size * sqrt(ratio) * height / width` wide, as fractions of the image.

    Args:
        data: Floats of shape (batch, channels, height, width), whose values are not read.
        sizes: The boxes' sizes, as fractions of the image's height.
        ratios: Their widths over their heights, in pixels.
        clip: Whether to limit the coordinates to the range from 0 to 1.
        steps: The (y, x) distance between centres, as fractions of the image. Steps that are not positive
            mean one pixel of the map.
        offsets: The (y, x) of the first centre, in steps, from 0 to 1.

    Returns:
        Rows of (left, top, right, bottom), of shape
            `(1, height * width * (len(sizes) + len(ratios) - 1), 4)`.

    Examples:
        >>> ops.multi_box_prior(jnp.zeros((1, 1, 1, 1)), sizes=(0.5, 1.0)).tolist()
        [[[0.25, 0.25, 0.75, 0.75], [0.0, 0.0, 1.0, 1.0]]]
    """
    require_float(data)
    corners, steps = prior_geometry(data.shape, sizes, ratios, steps, offsets)
    dtype = wide_float(data.dtype)
    pixels = enumerate(grid(data.shape[2:4], dtype))
    y, x = ((pixel + offsets[i]) * jnp.asarray(steps[i], dtype) for i, pixel in pixels)
    boxes = jnp.stack([x, y, x, y], axis=-1).reshape(-1, 1, 4) + corners.astype(dtype)[None]
    return (jnp.clip(boxes, 0, 1) if clip else boxes).reshape(1, -1, 4).astype(data.dtype)


def _variances(variances: tuple[float, ...], like: Array) -> np.ndarray:
    require(len(variances) == 4, f"variances must have 4 elements, not {variances}")
    return np.array([variances], like.dtype)


def _target_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["anchor"] = (1, UNKNOWN, 4)
    inputs["label"] = (UNKNOWN,) * 3
    batch, _, fields = inputs["label"]
    require(
        fields == UNKNOWN or at_least(fields, 5),
        f"a label needs a class and 4 coordinates, not {fields} fields",
    )
    inputs["cls_pred"] = (batch, UNKNOWN, inputs["anchor"][1])


@operator(
    "_contrib_MultiBoxTarget",
    outputs=("loc_target", "loc_mask", "cls_target"),
    shapes=_target_shapes,
    exact_inputs=("anchor", "label"),
)
def multi_box_target(
    anchor: Array,
    label: Array,
    cls_pred: Array,
    *,
    overlap_threshold: float = 0.5,
    ignore_label: Scalar = -1.0,
    negative_mining_ratio: float = -1.0,
    negative_mining_thresh: float = 0.5,
    minimum_negative_samples: int = 0,
    variances: tuple[float, ...] = (0.1, 0.1, 0.2, 0.2),
) -> tuple[Array, Array, Array]:
    """Assign objects to anchors, and give the box targets, their mask and the class targets.

    Each object takes its best free anchor, and any anchor that overlaps an object past `overlap_threshold` is
    positive too. Those get the object's class plus 1. The other anchors are negative and get class 0, unless
    mining passes over them. The gradient is zero.

    Args:
        anchor: Corner boxes of shape (1, n, 4).
        label: Shape (batch, objects, 5), a class and a corner box. Further fields are not read. An image's
            list ends at the first class of -1.
        cls_pred: Scores before the softmax, of shape (batch, classes, n), with the background first. Only
            mining reads them.
        overlap_threshold: The intersection over union above which an anchor is positive. If it is not
            positive, only the objects' own anchors are.
        ignore_label: The class of the anchors that mining passes over, and of all in an image without
            objects.
        negative_mining_ratio: If positive, keep only this many negatives for each positive anchor, namely
            those with the lowest background probability.
        negative_mining_thresh: A mined negative must overlap every object less than this.
        minimum_negative_samples: The least number of negatives that mining picks.
        variances: The divisors of the four offsets, which are as in `box_encode`.

    Returns:
        The offsets and their mask, each of shape `(batch, 4 * n)` and zero except at positive anchors, and
            the classes, of shape (batch, n).

    Examples:
        >>> anchors = jnp.array([[[0.0, 0.0, 0.5, 0.5], [0.5, 0.5, 1.0, 1.0]]])
        >>> objects = jnp.array([[[2.0, 0.5, 0.5, 1.0, 1.0]]])
        >>> ops.multi_box_target(anchors, objects, jnp.zeros((1, 4, 2)))[2].tolist()
        [[0.0, 3.0]]
    """
    anchors = fixed(anchor)[0]
    count = anchors.shape[0]

    def hard_negatives(logits: Array, positive: Array, best_overlap: Array) -> Array:
        require(negative_mining_thresh > 0, "negative_mining_thresh must be positive")
        wanted = (positive.sum().astype(jnp.float32) * negative_mining_ratio).astype(jnp.int32)
        allowed = ~positive & (best_overlap < negative_mining_thresh)
        odds = jnp.exp(logits - logits.max(axis=0, keepdims=True))
        order = best_first(-divide(odds[0], odds.sum(axis=0)), allowed, count)
        hardest = jnp.arange(count, dtype=jnp.int32) < jnp.maximum(wanted, minimum_negative_samples)
        return allowed & jnp.zeros(count, bool).at[order].set(hardest)

    def one_image(objects: Array, logits: Array) -> tuple[Array, Array, Array]:
        present = jnp.cumsum(objects[:, 0] == -1) == 0
        overlaps = jnp.where(present[None], pairwise_overlap(anchors, objects[:, 1:5]), -1)
        own, _ = match_greedily(overlaps, LEAST_OVERLAP, objects.shape[0])
        best_overlap, positive = overlaps.max(axis=1), own >= 0
        if overlap_threshold > 0:
            positive |= best_overlap > overlap_threshold
        negative = hard_negatives(logits, positive, best_overlap) if negative_mining_ratio > 0 else ~positive
        matched = objects[jnp.where(own >= 0, own, overlaps.argmax(axis=1).astype(own.dtype))]
        offsets = to_offsets(to_center(matched[:, 1:5]), to_center(anchors))
        offsets = divide(offsets, _variances(variances, anchors))
        mask = jnp.broadcast_to(positive[:, None], offsets.shape)
        other = jnp.where(negative & present[0], 0, convert(ignore_label, anchors.dtype))
        return jnp.where(mask, offsets, 0), mask, jnp.where(positive, matched[:, 0] + 1, other)

    def each_image(batch_size: int | None) -> tuple[Array, Array, Array]:
        return map_in_batches(lambda pair: one_image(*pair), (fixed(label), fixed(cls_pred)), batch_size)

    results = on_accelerators(
        form=lambda: each_image(min(at_once(count, label.shape[1]), _MOST_IMAGES_AT_ONCE)),
        default=lambda: each_image(None),
    )
    targets, mask, classes = (jax.lax.collapse(x, 1).astype(anchor.dtype) for x in results)
    return targets, mask, classes


def _detection_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["anchor"] = (1, UNKNOWN, 4)
    inputs["cls_prob"] = (UNKNOWN, UNKNOWN, inputs["anchor"][1])
    batch, _, count = inputs["cls_prob"]
    inputs["loc_pred"] = (batch, UNKNOWN if count == UNKNOWN else 4 * count)
    outputs[0] = (batch, count, 6)


@operator(
    "_contrib_MultiBoxDetection", shapes=_detection_shapes, exact_inputs=("anchor",), gives_indices=True
)
def multi_box_detection(
    cls_prob: Array,
    loc_pred: Array,
    anchor: Array,
    *,
    clip: bool = True,
    threshold: Scalar = 0.01,
    background_id: int = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: tuple[float, ...] = (0.1, 0.1, 0.2, 0.2),
    nms_topk: int = -1,
) -> Array:
    """Turn a single-shot detector's class probabilities and offsets into detections.

    Each anchor takes its likeliest class other than the background. Anchors that score at least `threshold`
    come first, and the other rows are -1. Suppression then sorts them by score. A row that loses, or lies
    past `nms_topk`, stays in place with class -1. The gradient is zero.

    Args:
        cls_prob: Probabilities of shape (batch, classes, n), the background included.
        loc_pred: Offsets of shape `(batch, 4 * n)`.
        anchor: Corner boxes of shape (1, n, 4).
        clip: Whether to limit the coordinates to the range from 0 to 1.
        threshold: The least score of a detection.
        background_id: The background's class. The others are numbered in order without it.
        nms_threshold: The intersection over union from which the better box suppresses the other. Outside (0,
            1], nothing is sorted or suppressed.
        force_suppress: Whether boxes of different classes suppress each other too.
        variances: The factors of the four offsets, as given to `multi_box_target`.
        nms_topk: If positive, only this many of the best rows go through suppression.

    Returns:
        Rows of (class, score, left, top, right, bottom), of shape (batch, n, 6).

    Examples:
        >>> chances, anchors = jnp.array([[[0.25], [0.75]]]), jnp.array([[[0.0, 0.0, 0.5, 0.5]]])
        >>> ops.multi_box_detection(chances, jnp.zeros((1, 4)), anchors).tolist()
        [[[0.0, 0.75, 0.0, 0.0, 0.5, 0.5]]]
    """
    anchors = to_center(fixed(anchor)[0])
    classes, count = cls_prob.shape[1:]
    require(at_least(classes, 2), "needs a class besides the background")
    require(
        background_id >= 0 and at_least(classes, background_id + 1),
        f"background_id {background_id} is not one of {classes} classes",
    )

    def one_image(probabilities: Array, offsets: Array) -> Array:
        objects = without(probabilities, background_id, 0)
        scores, ids = objects.max(axis=0), objects.argmax(axis=0).astype(objects.dtype)
        boxes = to_corner(from_offsets(offsets.reshape(count, 4) * _variances(variances, offsets), anchors))
        rows = jnp.column_stack([ids, scores, jnp.clip(boxes, 0, 1) if clip else boxes])
        valid = scores >= convert(threshold, scores.dtype)
        filled = jnp.arange(count) < valid.sum()
        output = rows[marked_first(valid)]
        if 0 < nms_threshold <= 1:
            best = rows[best_first(scores, valid, min_dim(nms_topk, count) if nms_topk > 0 else count)]
            # Here an overlap that equals the threshold suppresses.
            bound = jnp.asarray(np.nextafter(rows.dtype.type(nms_threshold), rows.dtype.type(0)))
            kept = suppress(
                best[:, 2:], filled[: best.shape[0]], bound, None if force_suppress else best[:, 0]
            )
            best = best.at[:, 0].set(jnp.where(kept, best[:, 0], -1))
            output = output.at[:, 0].set(-1).at[: best.shape[0]].set(best)
        return jnp.where(filled[:, None], output, -1)

    return jax.vmap(one_image)(fixed(cls_prob), fixed(loc_pred)).astype(cls_prob.dtype)
