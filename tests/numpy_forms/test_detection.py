"""The forms of the detection operators, on more boxes and wilder ones than the recorded cases have."""

import numpy as np
import pytest

from mxjax import ops
from tests.numpy_forms.agreement import assert_agrees


def detections(*shape):
    """Rows of a class, a score that is often tied, and a corner box."""
    random = np.random.default_rng(shape)
    corner, size = random.random((2, *shape, 2))
    kinds, scores = random.integers(-1, 3, (*shape, 1)), random.random((*shape, 1)).round(2)
    return np.concatenate([kinds, scores, corner, corner + size / 2], -1).astype("float32")


@pytest.mark.parametrize(
    "attributes",
    [dict(id_index=0), dict(id_index=0, topk=300, out_format="center"), dict(valid_thresh=0.1)],
)
def test_box_nms_over_many_rounds(attributes):
    data = detections(2, 900)
    data[0, :5, 1], data[0, 5:20, 3], data[1, :9, 2:] = np.nan, np.nan, 0
    assert_agrees(ops.box_nms.operator, [data], attributes)


def test_box_nms_of_an_image_without_candidates():
    assert_agrees(ops.box_nms.operator, [detections(1, 4)], dict(valid_thresh=2, out_format="center"))


def test_multi_box_target_of_ragged_labels():
    label = np.abs(np.delete(detections(3, 4), 1, -1))
    label[1, 2, 0], label[2, 0, 0] = -1, -1
    logits = np.random.default_rng(0).standard_normal((3, 4, 200), "float32")
    inputs = [detections(1, 200)[..., 2:], label, logits]
    assert_agrees(ops.multi_box_target.operator, inputs, dict(negative_mining_ratio=3))


REGIONS = np.float32(
    [
        [0, 1.5, 2.5, 9, 7],
        [1, -40, -9, 90, 70],
        [1, 6, 6, 2, 3],
        [0, 30, 30, 40, 40],
        [2, 0, 0, 5, 5],
        [0, 0, 0, 1e9, 1e9],
    ]
)


@pytest.mark.parametrize(
    ("layer", "attributes"),
    [
        (ops.roi_pooling, {}),
        (ops.roi_align, {}),
        (ops.roi_align, dict(aligned=True)),
        (ops.roi_align, dict(sample_ratio=2)),
    ],
)
def test_regions_that_are_reversed_huge_or_outside(layer, attributes):
    data = np.random.default_rng(0).integers(-3, 3, (2, 3, 9, 11)).astype("float32")
    assert_agrees(layer.operator, [data, REGIONS], dict(pooled_size=(2, 3), spatial_scale=1) | attributes)


def test_roi_align_keeps_nan_in_its_bin():
    data = np.ones((1, 2, 9, 11), "float32")
    data[0, 1, 3, 2] = np.nan
    attributes = dict(pooled_size=(2, 3), spatial_scale=1, sample_ratio=2)
    assert_agrees(ops.roi_align.operator, [data, REGIONS[:1]], attributes)
