"""The single-shot detector's anchors, targets and detections, and Faster R-CNN's proposals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax._core.numpy_forms import boxes
from mxjax._core.numpy_forms.boxes import best_first, from_offsets, sides, suppress, to_center, to_corner
from mxjax._core.numpy_forms.common import Result, no_gradient, passes
from mxjax._core.numpy_forms.layers import layer_form
from mxjax._core.numpy_forms.softmaxes import probabilities
from mxjax._core.operator.attributes import Settings
from mxjax.ops import multibox, proposals


@layer_form(
    multibox.multi_box_prior, when=passes(lambda shape, clip, **rest: multibox.prior_geometry(shape, **rest))
)
def multi_box_prior(data: np.ndarray, *, clip: bool, **settings: Any) -> Result:
    corners, steps = multibox.prior_geometry(data.shape, **settings)
    corners = corners.astype(data.dtype)
    y, x = (
        (np.arange(n, dtype=data.dtype) + o) * s
        for n, o, s in zip(data.shape[2:], settings["offsets"], steps)
    )
    is_y = np.arange(corners.size) % 2 == 1
    output = np.where(is_y, y[:, None], 0)[:, None] + np.where(is_y, 0, x[:, None])
    output += corners.ravel()
    return [(output.clip(0, 1) if clip else output).reshape(1, -1, 4)], no_gradient


def _can_assign(settings: Settings, inputs: Sequence[Any]) -> bool:
    can_mine = settings["negative_mining_ratio"] <= 0 or settings["negative_mining_thresh"] > 0
    return can_mine and len(settings["variances"]) == 4


@layer_form(multibox.multi_box_target, when=_can_assign)
def multi_box_target(
    anchor: np.ndarray, label: np.ndarray, cls_pred: np.ndarray, *, overlap_threshold: float, **settings: Any
) -> Result:
    anchors, ratio = sides(anchor[0]), settings["negative_mining_ratio"]
    targets, mask = np.zeros((2, len(label), *anchor.shape[1:]), anchor.dtype)
    classes = np.full(mask.shape[:2], settings["ignore_label"], anchor.dtype)
    for i, objects in enumerate(label):
        objects = objects[np.cumsum(objects[:, 0] == -1) == 0]
        if not len(objects):
            continue
        overlaps = boxes.overlaps(sides(objects[:, 1:5]), anchors)
        (near,) = ((best := overlaps.max(0)) > multibox.LEAST_OVERLAP).nonzero()
        own = np.full(len(best), -1)
        if len(near):
            own[near], _ = boxes.match_greedily(overlaps.T[near], multibox.LEAST_OVERLAP, len(objects))
        is_positive = (own >= 0) | (best > overlap_threshold) if overlap_threshold > 0 else own >= 0
        (positive,), negative = is_positive.nonzero(), ~is_positive
        if ratio > 0:
            wanted = max(int(np.float32(len(positive)) * ratio), settings["minimum_negative_samples"])
            allowed = negative & (best < settings["negative_mining_thresh"])
            negative = best_first(-probabilities(cls_pred[i], 0)[0], allowed, wanted)
        matched = objects[np.where(own[positive] >= 0, own[positive], overlaps[:, positive].argmax(0))]
        offsets = boxes.to_offsets(to_center(matched.T[1:5]), to_center(anchors[:, positive]))
        targets[i, positive], mask[i, positive] = offsets.T / np.array(settings["variances"], anchor.dtype), 1
        classes[i, negative], classes[i, positive] = 0, matched[:, 0] + 1
    return [targets.reshape(len(label), -1), mask.reshape(len(label), -1), classes], no_gradient


def _can_detect(settings: Settings, inputs: Sequence[Any]) -> bool:
    classes = inputs[0].shape[1]
    return classes > 1 and 0 <= settings["background_id"] < classes and len(settings["variances"]) == 4


@layer_form(multibox.multi_box_detection, when=_can_detect)
def multi_box_detection(
    cls_prob: np.ndarray,
    loc_pred: np.ndarray,
    anchor: np.ndarray,
    *,
    nms_threshold: float,
    nms_topk: int,
    **settings: Any,
) -> Result:
    dtype = cls_prob.dtype
    output = np.full((len(cls_prob), anchor.shape[1], 6), -1, dtype)
    for chances, offsets, result in zip(cls_prob, loc_pred, output):
        objects = np.delete(chances, settings["background_id"], 0)
        (valid,) = ((scores := objects.max(0)) >= settings["threshold"]).nonzero()
        offsets = sides(offsets.reshape(-1, 4)[valid] * np.array(settings["variances"], dtype))
        corners = to_corner(from_offsets(offsets, to_center(sides(anchor[0, valid]))))
        rows = result[: len(valid)]
        rows[:, 0], rows[:, 1] = objects.T[valid].argmax(1), scores[valid]
        rows[:, 2:] = (corners.clip(0, 1) if settings["clip"] else corners).T
        if 0 < nms_threshold <= 1:
            best = rows[
                best_first(rows[:, 1], np.ones(len(rows), bool), nms_topk if nms_topk > 0 else len(rows))
            ]
            bound = np.nextafter(dtype.type(nms_threshold), dtype.type(0))
            kept = suppress(sides(best[:, 2:]), bound, None if settings["force_suppress"] else best[:, 0])
            rows[: len(best)], rows[:, 0] = best, -1
            rows[kept, 0] = best[kept, 0]
    return [output], no_gradient


@layer_form(proposals.multi_proposal)
@layer_form(proposals.proposal, when=lambda settings, inputs: inputs[0].shape[0] == 1)
def proposal(
    cls_prob: np.ndarray, bbox_pred: np.ndarray, im_info: np.ndarray, *, feature_stride: int, **settings: Any
) -> Result:
    dtype, count, most = cls_prob.dtype, settings["rpn_post_nms_top_n"], settings["rpn_pre_nms_top_n"]
    sizes = proposals.anchor_sizes(settings["scales"], settings["ratios"], feature_stride)
    y, x, kind = np.indices((*cls_prob.shape[2:], len(sizes))).reshape(3, -1)
    centers = np.array([x, y]) * feature_stride + (feature_stride - 1) / 2
    anchors = np.concatenate([centers, sizes.T[:, kind]], dtype=dtype)
    ends = np.array([[0], [0], [1], [1]], dtype)
    regions, chances = np.empty((len(cls_prob), count, 5), dtype), np.empty((len(cls_prob), count), dtype)
    for i, (height, width, scale) in enumerate(im_info):
        offsets = sides(bbox_pred[i].transpose(1, 2, 0).reshape(-1, 4))
        if settings["iou_loss"]:
            corners = to_corner(anchors - ends) + offsets
        else:
            corners = to_corner(from_offsets(offsets, anchors) - ends)
        corners = np.maximum(np.minimum(corners, np.array([[width], [height]] * 2) - 1), 0)
        least = settings["rpn_min_size"] * scale
        small = (corners[2:] - corners[:2]).min(0) + 1 < least
        corners[:, small] += (ends - 0.5) * least
        padding = (y + 1 > height // feature_stride) | (x + 1 > width // feature_stride)
        scores = np.where(small | padding, -1, cls_prob[i, len(sizes) :].transpose(1, 2, 0).ravel())
        order = best_first(np.fmax(scores, -np.inf), np.ones(len(y), bool), most if most > 0 else len(y))
        kept = suppress(corners.take(order, 1), settings["threshold"], margin=1, limit=count)
        chosen = np.resize(order[kept], count)
        regions[i, :, 0], regions[i, :, 1:], chances[i] = i, corners[:, chosen].T, scores[chosen]
    return [regions.reshape(-1, 5), chances.reshape(-1, 1)][: 1 + settings["output_score"]], no_gradient
