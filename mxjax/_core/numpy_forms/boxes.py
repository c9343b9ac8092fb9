"""Bounding boxes: overlap, coding, matching and non-maximum suppression.

Within this module and `detection`, a box's coordinates are on axis 0, so that each is one long vector.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax._core.numpy_forms.common import Result, as_index, no_gradient, passes
from mxjax._core.numpy_forms.layers import layer_form
from mxjax.ops import boxes as definitions
from mxjax.ops import matching, suppression

_OVERLAPS_AT_ONCE = 2**15
_MOST_OF_MIXED_CLASSES = 512
"""Past this many boxes, it is quicker to suppress within each class in turn."""


def sides(boxes: np.ndarray) -> np.ndarray:
    """Boxes of shape (..., 4), as (4, ...)."""
    return np.ascontiguousarray(boxes.transpose(-1, *range(boxes.ndim - 1)))


def to_corner(boxes: np.ndarray) -> np.ndarray:
    half = boxes[2:] / 2
    return np.concatenate([boxes[:2] - half, boxes[:2] + half])


def to_center(boxes: np.ndarray) -> np.ndarray:
    size = boxes[2:] - boxes[:2]
    return np.concatenate([boxes[:2] + size / 2, size])


def to_offsets(boxes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return np.concatenate([(boxes[:2] - anchors[:2]) / anchors[2:], np.log(boxes[2:] / anchors[2:])])


def from_offsets(offsets: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    return np.concatenate([offsets[:2] * anchors[2:] + anchors[:2], np.exp(offsets[2:]) * anchors[2:]])


def overlaps(first: np.ndarray, second: np.ndarray, margin: int = 0) -> np.ndarray:
    """The (n, m) intersections over unions of corner boxes (4, n) and (4, m). Quickest if m is large."""
    return _paired_overlaps(first[:, :, None], second[:, None], margin)


def _paired_overlaps(first: np.ndarray, second: np.ndarray, margin: int) -> np.ndarray:
    def area(extent: np.ndarray) -> np.ndarray:
        if margin:
            extent += margin
        width, height = extent.clip(0, np.inf, out=extent)
        return width * height

    extent = np.minimum(first[2:], second[2:])
    extent -= np.maximum(first[:2], second[:2])
    shared, union = area(extent), area(first[2:] - first[:2]) + area(second[2:] - second[:2])
    union -= shared
    np.divide(shared, union, out=union)
    if np.isnan(union.max(initial=0)):
        union[~(shared > 0)] = 0
    return union


def _overlap_beyond(first: np.ndarray, second: np.ndarray, threshold: Any, margin: int) -> np.ndarray:
    """`overlaps(...) > threshold`. Where few pairs touch, comparisons rule out the others."""
    if not margin and threshold >= 0 and second.shape[1] > _MOST_OF_MIXED_CLASSES:
        touch = first[2, :, None] > second[0]
        touch &= first[0, :, None] < second[2]
        touch &= first[3, :, None] > second[1]
        touch &= first[1, :, None] < second[3]
        if 8 * len(pairs := np.flatnonzero(touch)) < touch.size:
            rows, columns = np.divmod(pairs, second.shape[1])
            touch.put(pairs, _paired_overlaps(first.take(rows, 1), second.take(columns, 1), 0) > threshold)
            return touch
    return overlaps(first, second, margin) > threshold


def best_first(scores: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` of the best valid scores, with equal ones in their order."""
    (positions,) = valid.nonzero()
    costs = -scores[positions]
    if 0 < count < len(costs):
        (good,) = (costs <= np.partition(costs, count - 1)[count - 1]).nonzero()
        positions, costs = positions[good], costs[good]
    return positions[costs.argsort(kind="stable")[:count]]


def suppress(
    boxes: np.ndarray, threshold: Any, classes: Any = None, margin: int = 0, limit: Any = None
) -> np.ndarray:
    """The positions of the corner boxes, given best first, that no better survivor of their class overlaps.

    Each round settles the first few boxes that are left, and drops all that its survivors beat.
    """
    left = np.arange(boxes.shape[1])
    if classes is not None and len(left) > _MOST_OF_MIXED_CLASSES:
        groups = [left[classes == name] for name in np.unique(classes)]
        return np.sort(np.concatenate([own[suppress(boxes.take(own, 1), threshold)] for own in groups]))
    kept: list[int] = []
    survivors = 0
    while len(left) and len(kept) < (limit or np.inf):
        # While most boxes survive, a longer round wastes little work on boxes that turn out to be beaten.
        least = max(_OVERLAPS_AT_ONCE // len(left), 4)
        count = min(max(least, 2 * survivors), 16 * least)
        spared = ~_overlap_beyond(boxes[:, :count], boxes, threshold, margin)
        if classes is not None:
            spared |= classes[left[:count], None] != classes[left]
        alive, before = np.ones(len(left), bool), len(kept)
        for i, row in enumerate(spared):
            if alive[i]:
                kept.append(left[i])
                alive &= row
        survivors = len(kept) - before
        rest = alive[count:].nonzero()[0] + count
        left, boxes = left[rest], boxes.take(rest, 1)
    return np.array(kept[:limit], np.intp)


def match_greedily(scores: np.ndarray, threshold: float, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's column and each column's row, or -1, as `matching.match_greedily` gives them."""
    of_row, of_column = (np.full(length, -1) for length in scores.shape)
    free = np.where(scores > threshold, scores, -np.inf)
    for _ in range(limit):
        row, column = divmod(int(free.argmax()), len(of_column))
        if free[row, column] == -np.inf:
            break
        of_row[row], of_column[column] = column, row
        free[row] = free[:, column] = -np.inf
    return of_row, of_column


@layer_form(
    definitions.box_iou,
    when=lambda settings, inputs: all(len(x.shape) >= 2 and x.shape[-1] == 4 for x in inputs),
)
def box_iou(lhs: np.ndarray, rhs: np.ndarray, *, format: str) -> Result:
    first, second = (sides(x.reshape(-1, 4)) for x in (lhs, rhs))
    if format == "center":
        first, second = to_corner(first), to_corner(second)
    output = overlaps(first, second) if lhs.size < rhs.size else overlaps(second, first).T
    return [output.reshape(lhs.shape[:-1] + rhs.shape[:-1])], no_gradient


@layer_form(definitions.box_encode)
def box_encode(*inputs: np.ndarray) -> Result:
    samples, matches, anchors, refs, means, stds = inputs
    positive = (samples > 0.5).nonzero()
    boxes = refs[positive[0], as_index(matches[positive]).clip(0, refs.shape[1] - 1)]
    targets, mask = np.zeros(anchors.shape, anchors.dtype), np.zeros(anchors.shape, anchors.dtype)
    targets[positive] = (to_offsets(to_center(boxes.T), to_center(anchors[positive].T)).T - means) / stds
    mask[positive] = 1
    return [targets, mask], no_gradient


@layer_form(definitions.box_decode)
def box_decode(data: np.ndarray, anchors: np.ndarray, *, clip: float, format: str, **stds: float) -> Result:
    offsets = sides(data) * np.array([stds[f"std{i}"] for i in range(4)], data.dtype)[:, None, None]
    if clip > 0:
        offsets[2:] = np.minimum(offsets[2:], clip)
    bases = to_center(sides(anchors)) if format == "corner" else sides(anchors)
    return [to_corner(from_offsets(offsets, bases)).transpose(1, 2, 0)], no_gradient


@layer_form(matching.bipartite_matching, when=lambda settings, inputs: len(inputs[0].shape) >= 2)
def bipartite_matching(data: np.ndarray, *, is_ascend: bool, threshold: float, topk: int) -> Result:
    *batch, rows, columns = data.shape
    sign, limit = -1 if is_ascend else 1, min(rows, columns, topk if topk > 0 else rows)
    pairs = [match_greedily(sign * x, sign * threshold, limit) for x in data.reshape(-1, rows, columns)]
    return [np.array(side, data.dtype).reshape(*batch, -1) for side in zip(*pairs)], no_gradient


_has_columns = passes(
    lambda shape, coord_start, score_index, id_index, **settings: suppression.check_columns(
        shape, coord_start, score_index, id_index
    )
)


@layer_form(
    suppression.box_nms,
    # The definition rounds the threshold to float16, where this form would see float32.
    when=lambda settings, inputs: (
        inputs[0].dtype != "float16" and settings["topk"] and _has_columns(settings, inputs)
    ),
)
def box_nms(
    data: np.ndarray, *, topk: int, coord_start: int, id_index: int, in_format: str, **settings: Any
) -> Result:
    images, coordinates = data.reshape(-1, *data.shape[-2:]), slice(coord_start, coord_start + 4)
    output, sources = np.full(images.shape, -1, data.dtype), []
    for rows, result in zip(images, output):
        scores = rows[:, settings["score_index"]]
        valid = scores > settings["valid_thresh"]
        if id_index >= 0:
            valid &= rows[:, id_index] != settings["background_id"]
        order = best_first(scores, valid, len(rows) if topk < 0 else topk)
        boxes = sides(rows[order, coordinates])
        classes = None if settings["force_suppress"] or id_index < 0 else as_index(rows[order, id_index])
        kept = suppress(
            to_corner(boxes) if in_format == "center" else boxes, settings["overlap_thresh"], classes
        )
        sources.append(order[kept])
        result[: len(kept)] = rows[sources[-1]]
        if in_format != settings["out_format"]:
            boxes, convert = boxes[:, kept], to_corner if in_format == "center" else to_center
            result[: len(kept), coordinates] = np.where(boxes[0] < 0, boxes, convert(boxes)).T

    def pullback(needed: Sequence[bool], cotangent: np.ndarray) -> list[np.ndarray]:
        gradient = np.zeros(images.shape, data.dtype)
        for target, source, rows in zip(gradient, sources, cotangent.reshape(images.shape)):
            target[source] = rows[: len(source)]
        return [gradient.reshape(data.shape)]

    return [output.reshape(data.shape)], pullback
