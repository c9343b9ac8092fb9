"""Non-maximum suppression, and the pooling of regions."""

import math
from typing import Any

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape
from mxjax._core.sizes import min_dim
from mxjax.export.onnx.builder import FLOAT32, INT64, Builder, Tensor
from mxjax.export.onnx.jaxprs import trace
from mxjax.export.onnx.primitives.reductions import pick, ranking
from mxjax.export.onnx.rules import layer
from mxjax.ops.boxes import to_corner


def _rows_at(g: Builder, rows: Tensor, positions: Tensor) -> Tensor:
    shape = (*positions.shape, rows.shape[2])
    return g.op("GatherND", rows, g.reshape(positions, (*positions.shape, 1)), shape=shape, batch_dims=1)


@layer("_contrib_box_nms")
def _box_nms(
    g: Builder,
    data: Tensor,
    *,
    overlap_thresh: float,
    valid_thresh: float,
    topk: int,
    coord_start: int,
    score_index: int,
    id_index: int,
    background_id: int,
    force_suppress: bool,
    in_format: str,
    out_format: str,
) -> Tensor | None:
    if topk == 0 or in_format != out_format or not 0 <= overlap_thresh <= 1 or data.dtype == "float64":
        return None
    total, fields = data.shape[-2:]
    batch, count = math.prod(data.shape[:-2]), total if topk < 0 else min_dim(topk, total)

    def candidates(rows: Array) -> tuple[Array, Array]:
        valid = rows[..., score_index] > valid_thresh
        if id_index >= 0:
            valid &= rows[..., id_index] != background_id
        return valid, jnp.where(valid, rows[..., score_index], -jnp.inf)

    def boxes_and_ranks(rows: Array, valid: Array) -> tuple[Array, Array]:
        """ONNX turns an inverted box over, where MXNet gives it no area. Ranks as scores settle ties."""
        boxes = rows[..., coord_start : coord_start + 4].astype(jnp.float32)
        boxes = to_corner(boxes) if in_format == "center" else boxes
        boxes = jnp.concatenate([boxes[..., :2], jnp.maximum(boxes[..., :2], boxes[..., 2:])], -1)
        return boxes, jnp.where(
            valid, jnp.float32(count) - lax.broadcasted_iota(jnp.float32, valid.shape, 1), 0
        )

    rows = g.reshape(data, (batch, total, fields))
    valid, scores = trace(g, candidates, rows)
    order = ranking(g, scores, 1, count, largest=True)
    rows, valid = _rows_at(g, rows, order), pick(g, valid, order, 1)
    boxes, ranks = trace(g, boxes_and_ranks, rows, valid)
    by_class = g.reshape(ranks, (batch, 1, count))
    if id_index >= 0 and not force_suppress:
        ids = g.where(valid, g.cast(g.reshape(g.slice(rows, 2, id_index, 1), valid.shape), INT64), 0)
        by_class = _for_each_class(g, by_class, ids)
    thresholds = (g.constant([x], FLOAT32) for x in (overlap_thresh, 0.5))
    chosen = g.op("NonMaxSuppression", boxes, by_class, g.integers([count]), *thresholds, dtype=INT64)
    places = g.op("Gather", chosen, g.integers([0, 2]), axis=1)  # each row is (image, class, box)
    kept = g.op(
        "ScatterND",
        g.full(ranks.shape, 0, FLOAT32),
        places,
        g.op("GatherND", ranks, places),
        shape=ranks.shape,
    )
    order = ranking(g, kept, 1, count, largest=True)
    survives = g.reshape(g.compare("Greater", pick(g, kept, order, 1), 0), (batch, count, 1))
    rows = g.where(survives, _rows_at(g, rows, order), -1)
    return g.reshape(
        g.pad(rows, [(0, 0), (0, total - count), (0, 0)], g.constant(-1, data.dtype)), data.shape
    )


def _for_each_class(g: Builder, scores: Tensor, ids: Tensor) -> Tensor:
    """(batch, 1, boxes) scores as (batch, classes, boxes), with 0 for the boxes of other classes."""
    low, high = (g.reduce(op_type, ids, (0, 1)) for op_type in ("ReduceMin", "ReduceMax"))
    classes = g.op("Range", low, g.elementwise("Add", high, 1), g.scalar(1))
    is_own = g.op(
        "Equal", g.reshape(ids, scores.shape), g.op("Unsqueeze", classes, g.integers([1])), dtype=bool
    )
    return g.op("Where", is_own, scores, g.constant(0, scores.dtype))


def _regions(g: Builder, data: Tensor, rois: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each region's image and box, and whether that image exists. MXNet gives zeros if not."""
    given = g.cast(g.slice(rois, 1, 0, 1), INT64)
    images = g.clip(given, 0, data.shape[0] - 1)
    exists = g.reshape(g.compare("Equal", given, images), (rois.shape[0], 1, 1, 1))
    return images, g.slice(rois, 1, 1, 4), exists


@layer("ROIPooling")
def _roi_pooling(
    g: Builder, data: Tensor, rois: Tensor, *, pooled_size: Shape, spatial_scale: float, result: Any
) -> Tensor | None:
    if data.dtype == "float64" or not spatial_scale:
        return None
    images, boxes, exists = _regions(g, data, rois)
    rois = g.concatenate([g.cast(images, boxes.dtype), boxes], 1)
    bins = g.op(
        "MaxRoiPool", data, rois, shape=result.shape, pooled_shape=pooled_size, spatial_scale=spatial_scale
    )
    return g.where(exists, bins, 0)


@layer("_contrib_ROIAlign")
def _roi_align(
    g: Builder,
    data: Tensor,
    rois: Tensor,
    *,
    pooled_size: Shape,
    spatial_scale: float,
    sample_ratio: int,
    position_sensitive: bool,
    aligned: bool,
    result: Any,
) -> Tensor | None:
    if position_sensitive:
        return None
    images, boxes, exists = _regions(g, data, rois)
    bins = g.op(
        "RoiAlign",
        data,
        boxes,
        g.reshape(images, rois.shape[:1]),
        shape=result.shape,
        output_height=pooled_size[0],
        output_width=pooled_size[1],
        spatial_scale=spatial_scale,
        sampling_ratio=max(sample_ratio, 0),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )
    return g.where(exists, bins, 0)
