"""Non-maximum suppression, which keeps the best of each cluster of overlapping boxes."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, require_float
from mxjax._core.errors import require
from mxjax._core.kernels.platforms import on_accelerators
from mxjax._core.kernels.suppression import survivors
from mxjax._core.kernels.varying import vary_like
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import like_first
from mxjax._core.sizes import at_least, min_dim
from mxjax.ops.boxes import BoxFormat, fixed, overlap, to_center, to_corner


def best_first(scores: Array, valid: Array, count: int) -> Array:
    """The positions of the `count` best scores: valid ones first, and equal ones in their order."""
    # top_k ranks -0.0 below 0.0.
    return lax.top_k(jnp.where(valid, jnp.where(scores == 0, 0, scores), -jnp.inf), count)[1]


def suppress(
    boxes: Array,
    valid: Array,
    threshold: Array,
    classes: Array | None = None,
    *,
    margin: int = 0,
    limit: int | None = None,
) -> Array:
    """Mark the `valid` corner boxes, given best first, that no better survivor overlaps past `threshold`.

    Only boxes of equal `classes` compete, and at most `limit` survive. Neither form holds a matrix of
    all overlaps.
    """
    candidates = tuple(boxes.T), classes

    def beats(first: Any, second: Any) -> Array:
        beaten = overlap(first[0], second[0], margin) > threshold
        return beaten if classes is None else beaten & (first[1] == second[1])

    def in_blocks() -> Array:
        kept = survivors(candidates, valid, beats)
        return kept if limit is None else kept & (jnp.cumsum(kept, dtype=jnp.int32) <= limit)

    def one_by_one() -> Array:
        (count,) = valid.shape
        positions = jnp.arange(count, dtype=jnp.int32)
        State = tuple[Array, Array, Array]

        def first_of(mask: Array) -> Array:
            return jnp.where(mask, positions, count).min()

        def unfinished(state: State) -> Array:
            best, _, kept = state
            return (best < count) & (kept < (limit or count))

        def keep_best(state: State) -> State:
            best, alive, kept = state
            chosen = tuple(boxes[best][:, None]), None if classes is None else classes[best]
            alive &= ~(beats(chosen, candidates) & (positions > best))
            return first_of(alive & (positions > best)), alive, kept + 1

        start = vary_like((first_of(valid), valid, jnp.int32(0)), valid, candidates, threshold)
        end, alive, _ = lax.while_loop(unfinished, keep_best, start)
        return alive & (positions < end)

    return on_accelerators(form=in_blocks, default=one_by_one)


def marked_first(mask: Array) -> Array:
    """The positions where `mask` is set, followed by zeros."""
    return jnp.nonzero(mask, size=mask.shape[0])[0].astype(jnp.int32)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _reformat(boxes: Array, out_format: BoxFormat) -> Array:
    """Convert to the other format. MXNet leaves alone a box whose first coordinate is negative."""
    return jnp.where(
        boxes[:, :1] < 0, boxes, to_center(boxes) if out_format == "center" else to_corner(boxes)
    )


@_reformat.defjvp
def _reformat_jvp(
    out_format: BoxFormat, primals: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    return _reformat(primals[0], out_format), tangents[0]


def check_columns(shape: tuple[int, ...], coord_start: int, score_index: int, id_index: int) -> None:
    require(len(shape) >= 2, f"data must have shape (..., boxes, fields), not {shape}")
    columns = [*range(coord_start, coord_start + 4), score_index, *([id_index] if id_index >= 0 else [])]
    require(
        len(set(columns)) == len(columns) and min(columns) >= 0 and at_least(shape[-1], max(columns) + 1),
        f"the four coordinates from {coord_start}, score_index {score_index} and id_index {id_index} "
        f"must be different columns out of {shape[-1]}",
    )


@operator(
    "_contrib_box_nms",
    "_contrib_box_non_maximum_suppression",
    outputs=("output0",),
    shapes=like_first,
    gradient_from_output=True,
    exact_inputs=("data",),
    gives_indices=True,
)
def box_nms(
    data: Array,
    *,
    overlap_thresh: Scalar = 0.5,
    valid_thresh: Scalar = 0.0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: BoxFormat = "corner",
    out_format: BoxFormat = "corner",
) -> Array:
    """Sort boxes by score, and drop those that a better box overlaps (non-maximum suppression).

    Each survivor's gradient goes back to its row unchanged, even when the format changes.

    Args:
        data: Floats of shape (..., boxes, fields). By default a row is
            (class, score, left, top, right, bottom).
        overlap_thresh: The intersection over union above which the better box suppresses the other.
        valid_thresh: Only rows with a score above this take part.
        topk: If positive, only this many of the best rows take part. 0 returns `data` as it is.
        coord_start: The first of the four columns of coordinates.
        score_index: The column of the scores.
        id_index: The column of the classes. With one, only boxes of one class compete. With -1, all do.
        background_id: With an `id_index`, rows of this class are dropped.
        force_suppress: Let boxes of different classes compete too.
        in_format, out_format: The coordinates' format in `data` and in the result. `corner` is
            (left, top, right, bottom), and `center` is (x, y, width, height). As in MXNet, a box whose first
            coordinate is negative is not converted.

    Returns:
        An array of the shape of `data`. The survivors come first, best first, and the other rows are -1.

    Examples:
        >>> boxes = jnp.array([[0.0, 0.5, 0.0, 0.0, 4.0, 4.0], [0.0, 0.75, 0.0, 0.0, 4.0, 3.0]])
        >>> ops.box_nms(boxes).tolist()
        [[0.0, 0.75, 0.0, 0.0, 4.0, 3.0], [-1.0, -1.0, -1.0, -1.0, -1.0, -1.0]]
    """
    require_float(data)
    check_columns(data.shape, coord_start, score_index, id_index)
    if topk == 0 or data.size == 0:
        return data
    total, coordinates = data.shape[-2], slice(coord_start, coord_start + 4)
    count = total if topk < 0 else min_dim(topk, total)

    def one_image(rows: Array) -> Array:
        scores = fixed(rows[:, score_index])
        valid = scores > convert(valid_thresh, rows.dtype).astype(scores.dtype)
        if id_index >= 0:
            valid &= rows[:, id_index] != background_id
        order = best_first(scores, valid, count)
        rows = rows[order]
        boxes = fixed(rows[:, coordinates])
        kept = suppress(
            to_corner(boxes) if in_format == "center" else boxes,
            valid[order],
            convert(overlap_thresh, boxes.dtype),
            None if force_suppress or id_index < 0 else rows[:, id_index].astype(jnp.int32),
        )
        if in_format != out_format:
            rows = rows.at[:, coordinates].set(_reformat(rows[:, coordinates], out_format))
        rows = jnp.where(jnp.arange(count)[:, None] < kept.sum(), rows[marked_first(kept)], -1)
        return jnp.pad(rows, ((0, total - count), (0, 0)), constant_values=-1)

    return jax.vmap(one_image)(data.reshape(-1, *data.shape[-2:])).reshape(data.shape)


box_non_maximum_suppression = box_nms
