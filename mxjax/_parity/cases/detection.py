from typing import Any

import numpy as np

from mxjax._parity.case import Case, real
from mxjax._parity.cases.boxes import corners

PRIOR, TARGET, DETECTION = (f"_contrib_MultiBox{name}" for name in ("Prior", "Target", "Detection"))
LABELS = np.concatenate(
    [np.array([[2, 0, 1], [1, -1, -1], [-1, -1, -1]], "float32")[..., None], corners(3, 3, seed=2)], axis=-1
)
LABELS[LABELS[..., 0] == -1] = -1
TRAINING = [corners(1, 24), LABELS, real(3, 4, 24)]
PREDICTIONS = [real(2, 3, 12, low=0, high=1), real(2, 48), corners(1, 12)]
RPN = dict(scales=(1, 2.5), ratios=(0.5, 1.5), feature_stride=8, rpn_post_nms_top_n=12, output_score=True)


def rpn_outputs(*images: Any, height: int = 3, width: int = 4) -> list[Any]:
    scores = real(len(images), 8, height, width, low=0, high=1)
    return [scores, real(len(images), 16, height, width, low=-0.5, high=0.5), list(images)]


CASES = [
    Case(PRIOR, [real(2, 1, 2, 3)], dict(sizes=(0.5, 0.2), ratios=(2, 1, 0.5))),
    Case(PRIOR, [real(1, 1, 3, 2)], dict(sizes=(0.6,), steps=(0.3, 0.2), offsets=(0.1, 0.9), clip=True)),
    Case(TARGET, TRAINING, wrt=(0, 1, 2), derivative=False),
    Case(TARGET, TRAINING, dict(overlap_threshold=0.6, negative_mining_ratio=1.5, ignore_label=-2)),
    Case(TARGET, TRAINING, dict(overlap_threshold=0, negative_mining_ratio=2, variances=(1, 2, 3, 4))),
    Case(DETECTION, PREDICTIONS, dict(nms_threshold=0.3), wrt=(0, 1, 2), derivative=False),
    Case(DETECTION, PREDICTIONS, dict(threshold=0.5, nms_topk=5, force_suppress=True, clip=False)),
    Case(DETECTION, PREDICTIONS, dict(threshold=0.5, nms_threshold=0, variances=(0.4, 0.3, 0.2, 0.1))),
    Case(DETECTION, [[[[0, 0], [0.5, 0.75]]], [[0] * 8], [[[0, 0, 1, 1], [0, 0, 1, 0.5]]]]),
    Case("_contrib_Proposal", rpn_outputs([24, 30, 1]), dict(RPN, rpn_min_size=7, threshold=0.6)),
    Case("_contrib_Proposal", rpn_outputs([24, 32, 1]), dict(RPN, rpn_min_size=2, iou_loss=True)),
    Case(
        "_contrib_MultiProposal",
        rpn_outputs([24, 32, 1], [20, 32, 2]),
        dict(RPN, rpn_min_size=3, rpn_pre_nms_top_n=10, threshold=0.3, output_score=False),
        wrt=(0, 1, 2),
        derivative=False,
    ),
    Case(
        "_contrib_MultiProposal",
        rpn_outputs([16, 16, 1], height=2, width=2),
        dict(RPN, rpn_min_size=12, rpn_pre_nms_top_n=-1),
    ),
]
