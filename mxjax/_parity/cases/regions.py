import numpy as np

from mxjax._parity.case import Case, real

ROIS = [[0, 1.2, 0.7, 9.1, 8.3], [1, -5, -3.1, 30.5, 19], [1, 4.2, 3.3, 4.9, 3.6], [0, 20, 20, 24, 25]]
ROTATED = [[0, 5, 4, 7, 5, 30], [1, 2, 8, 14, 9, -110], [0, 3, 3, 0.5, 0.5, 0]]
BINS = dict(pooled_size=(2, 3), spatial_scale=0.5)
SENSITIVE = dict(spatial_scale=0.5, output_dim=2, pooled_size=3)
ALIGN, DEFORMABLE = "_contrib_ROIAlign", "_contrib_DeformablePSROIPooling"

CASES = [
    Case("ROIPooling", [real(2, 2, 5, 6), [*ROIS, [-1, 0, 0, 4, 4]]], BINS, wrt=(0,)),
    # In float32, 7 * (29 / 7) is a little over 29, so the last bin takes one more pixel.
    Case(
        "ROIPooling",
        [np.arange(64, dtype="float32").reshape(1, 1, 1, 64), [[0, 0, 0, last, 0] for last in range(63)]],
        dict(pooled_size=(1, 7), spatial_scale=1),
    ),
    Case(ALIGN, [real(2, 2, 5, 6), ROIS], BINS, wrt=(0,)),
    Case(
        ALIGN,
        [real(2, 2, 5, 6), ROIS],
        dict(BINS, sample_ratio=2, aligned=True),
        wrt=(0, 1),
        derivative=False,
    ),
    Case(ALIGN, [real(2, 12, 5, 6), ROIS], dict(BINS, sample_ratio=1, position_sensitive=True)),
    Case(ALIGN, [real(2, 12, 5, 6), ROIS], dict(BINS, sample_ratio=3, position_sensitive=True), wrt=(0,)),
    Case(ALIGN, [real(2, 1, 9, 8, dtype="float64"), np.array(ROIS)], dict(BINS, aligned=True)),
    Case("_contrib_RROIAlign", [real(2, 2, 5, 6), ROTATED], BINS),
    Case("_contrib_RROIAlign", [real(2, 2, 5, 6), ROTATED], dict(BINS, sampling_ratio=2)),
    Case("_contrib_PSROIPooling", [real(2, 18, 5, 6), ROIS], SENSITIVE, wrt=(0,)),
    Case("_contrib_PSROIPooling", [real(2, 8, 5, 6), ROIS], dict(SENSITIVE, group_size=2), wrt=(0,)),
    Case(
        DEFORMABLE,
        [real(2, 8, 5, 6), ROIS, real(4, 4, 2, 2)],
        dict(SENSITIVE, group_size=2, part_size=2, sample_per_part=2, trans_std=0.1),
        wrt=(0, 2),
    ),
    Case(DEFORMABLE, [real(2, 18, 5, 6), ROIS], dict(SENSITIVE, group_size=3, no_trans=True), wrt=(0,)),
]
