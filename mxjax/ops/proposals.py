"""The region proposals of Faster R-CNN. Boxes are in pixels, and include both end pixels of each side."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core.arrays import Array, convert
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots
from mxjax._core.sizes import grid, min_dim
from mxjax.ops.boxes import fixed, from_offsets, to_center, to_corner
from mxjax.ops.interpolation import require_images
from mxjax.ops.suppression import best_first, marked_first, suppress


def _proposal_outputs(settings: Settings) -> Sequence[str]:
    return ("output", "score") if settings["output_score"] else ("output",)


def _proposal_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    for name in ("rpn_post_nms_top_n", "feature_stride"):
        require(settings[name] > 0, f"{name} must be positive, not {settings[name]}")
    require_images(inputs["cls_prob"], "cls_prob")
    kinds = len(settings["scales"]) * len(settings["ratios"])
    batch, _, *size = inputs["cls_prob"] or (UNKNOWN,) * 4
    inputs["cls_prob"] = (batch, 2 * kinds, *size)
    inputs["bbox_pred"] = (batch, 4 * kinds, *size)
    inputs["im_info"] = (batch, 3)


def anchor_sizes(scales: Sequence[float], ratios: Sequence[float], stride: int) -> np.ndarray:
    """Each anchor's (width, height): a cell's area at each ratio, in whole pixels, times each scale."""
    ratio = np.array(ratios, "float32")
    width = np.floor(np.sqrt(np.floor(np.float32(stride**2) / ratio)) + 0.5)
    sizes = np.stack([width, np.floor(width * ratio + 0.5)], axis=1)
    return (sizes[:, None] * np.array(scales)[:, None]).reshape(-1, 2)


@operator("_contrib_MultiProposal", outputs=_proposal_outputs, shapes=_proposal_shapes, gives_indices=True)
def multi_proposal(
    cls_prob: Array,
    bbox_pred: Array,
    im_info: Array,
    *,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: Scalar = 0.7,
    rpn_min_size: int = 16,
    scales: tuple[float, ...] = (4.0, 8.0, 16.0, 32.0),
    ratios: tuple[float, ...] = (0.5, 1.0, 2.0),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
) -> Array | tuple[Array, Array]:
    """Propose regions of interest for each image of a batch, as Faster R-CNN does.

    It moves the anchors by their offsets, clips them to the image, sorts them by score and suppresses
    overlaps. Boxes are in pixels, and include both end pixels of each side. Anchors in an image's padding
    score -1. The gradient is zero.

    Args:
        cls_prob: Shape `(batch, 2 * k, height, width)`, with `k` background and then `k` object
            probabilities. `k` is `len(ratios) * len(scales)`, and the scale varies fastest.
        bbox_pred: Each anchor's four offsets, as in `box_decode`, of shape `(batch, 4 * k, height, width)`.
        im_info: Each image's height, width and scale, of shape (batch, 3).
        rpn_pre_nms_top_n: If positive, only this many of the best boxes go through suppression.
        rpn_post_nms_top_n: The number of regions for each image. If suppression leaves too few, they repeat.
        threshold: The intersection over union above which the better box suppresses the other.
        rpn_min_size: A box with a side under this many pixels, times the image's scale, scores -1.
        scales: The anchors' sizes, in units of `feature_stride`.
        ratios: The anchors' heights over their widths.
        feature_stride: The number of the image's pixels between two of the feature map.
        output_score: Also return the regions' scores.
        iou_loss: Add the offsets straight to the anchors' corners.

    Returns:
        Rows of (image, left, top, right, bottom), of shape `(batch * rpn_post_nms_top_n, 5)`. Any scores
            follow, as one column.
    """
    batch, _, height, width = cls_prob.shape
    sizes = anchor_sizes(scales, ratios, feature_stride)

    def one_image(probabilities: Array, offsets: Array, info: Array) -> tuple[Array, Array]:
        y, x, kind = grid((height, width, len(sizes)), jnp.int32).reshape(3, -1)
        centers = jnp.stack([x, y], axis=1).astype(info.dtype) * feature_stride + (feature_stride - 1) / 2
        anchors = jnp.concatenate([centers, jnp.asarray(sizes, info.dtype)[kind]], axis=1)
        offsets, ends = offsets.transpose(1, 2, 0).reshape(-1, 4), np.array([[0, 0, 1, 1]], info.dtype)
        if iou_loss:
            boxes = to_corner(anchors - ends) + offsets
        else:
            boxes = to_corner(from_offsets(offsets, anchors) - ends)
        boxes = jnp.maximum(jnp.minimum(boxes, jnp.tile(info[1::-1], 2)[None] - 1), 0)
        least = rpn_min_size * info[2]
        small = to_center(boxes)[:, 2:].min(axis=1) + 1 < least
        boxes = jnp.where(small[:, None], boxes + (ends - 0.5) * least, boxes)
        padding = (((y + 1) * feature_stride).astype(info.dtype) > info[0]) | (
            ((x + 1) * feature_stride).astype(info.dtype) > info[1]
        )
        scores = jnp.where(small | padding, -1, probabilities[len(sizes) :].transpose(1, 2, 0).ravel())

        count = min_dim(rpn_pre_nms_top_n, scores.size) if rpn_pre_nms_top_n > 0 else scores.size
        order = best_first(scores, ~jnp.isnan(scores), count)
        bound = convert(threshold, boxes.dtype)
        kept = suppress(boxes[order], jnp.ones(count, bool), bound, margin=1, limit=rpn_post_nms_top_n)
        chosen = order[marked_first(kept)[jnp.arange(rpn_post_nms_top_n) % kept.sum()]]
        return boxes[chosen], scores[chosen]

    boxes, scores = jax.vmap(one_image)(fixed(cls_prob), fixed(bbox_pred), fixed(im_info))
    images = jnp.repeat(jnp.arange(batch, dtype=boxes.dtype), rpn_post_nms_top_n)
    regions = jnp.column_stack([images, boxes.reshape(-1, 4)]).astype(cls_prob.dtype)
    return (regions, scores.reshape(-1, 1).astype(cls_prob.dtype)) if output_score else regions


@operator("_contrib_Proposal", outputs=_proposal_outputs, shapes=_proposal_shapes, gives_indices=True)
def proposal(
    cls_prob: Array,
    bbox_pred: Array,
    im_info: Array,
    *,
    rpn_pre_nms_top_n: int = 6000,
    rpn_post_nms_top_n: int = 300,
    threshold: Scalar = 0.7,
    rpn_min_size: int = 16,
    scales: tuple[float, ...] = (4.0, 8.0, 16.0, 32.0),
    ratios: tuple[float, ...] = (0.5, 1.0, 2.0),
    feature_stride: int = 16,
    output_score: bool = False,
    iou_loss: bool = False,
) -> Array | tuple[Array, Array]:
    """Propose regions as `multi_proposal` does, for a batch of one image.

    Args:
        cls_prob: Shape `(batch, 2 * k, height, width)`, with `k` background and then `k` object
            probabilities. `k` is `len(ratios) * len(scales)`, and the scale varies fastest.
        bbox_pred: Each anchor's four offsets, as in `box_decode`, of shape `(batch, 4 * k, height, width)`.
        im_info: Each image's height, width and scale, of shape (batch, 3).
        rpn_pre_nms_top_n: If positive, only this many of the best boxes go through suppression.
        rpn_post_nms_top_n: The number of regions for each image. If suppression leaves too few, they repeat.
        threshold: The intersection over union above which the better box suppresses the other.
        rpn_min_size: A box with a side under this many pixels, times the image's scale, scores -1.
        scales: The anchors' sizes, in units of `feature_stride`.
        ratios: The anchors' heights over their widths.
        feature_stride: The number of the image's pixels between two of the feature map.
        output_score: Also return the regions' scores.
        iou_loss: Add the offsets straight to the anchors' corners.

    Returns:
        Rows of (image, left, top, right, bottom), of shape `(batch * rpn_post_nms_top_n, 5)`. Any scores
            follow, as one column.
    """
    require(cls_prob.shape[0] == 1, f"takes one image, not {cls_prob.shape[0]}; MultiProposal takes a batch")
    return multi_proposal(
        cls_prob,
        bbox_pred,
        im_info,
        rpn_pre_nms_top_n=rpn_pre_nms_top_n,
        rpn_post_nms_top_n=rpn_post_nms_top_n,
        threshold=threshold,
        rpn_min_size=rpn_min_size,
        scales=scales,
        ratios=ratios,
        feature_stride=feature_stride,
        output_score=output_score,
        iou_loss=iou_loss,
    )
