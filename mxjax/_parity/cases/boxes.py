import numpy as np

from mxjax._parity.case import Case, positive, real, whole


def corners(*shape: int, seed: int = 0, dtype: str = "float32") -> np.ndarray:
    """Boxes near the unit square that often overlap."""
    random = np.random.RandomState(seed)
    start = random.uniform(-0.1, 0.5, (*shape, 2))
    return np.concatenate([start, start + random.uniform(0.3, 0.6, (*shape, 2))], -1).astype(dtype)


def detections(*shape: int, dtype: str = "float32") -> np.ndarray:
    """Rows of class, score and box."""
    random = np.random.RandomState(1)
    labels = np.stack([random.randint(-1, 2, shape), random.uniform(-0.2, 1, shape)], -1)
    return np.concatenate([labels, corners(*shape)], -1).astype(dtype)


NMS = "_contrib_box_nms"

CASES = [
    Case(NMS, [detections(2, 12)], dict(overlap_thresh=0.3), wrt=(0,)),
    Case(NMS, [detections(2, 1, 20)], dict(overlap_thresh=0.2, id_index=0, topk=9, valid_thresh=0.3)),
    Case(NMS, [detections(20, dtype="float64")], dict(id_index=0, background_id=1, force_suppress=True)),
    Case(NMS, [detections(20)], dict(out_format="center"), wrt=(0,), derivative=False),
    Case(
        NMS, [detections(9, dtype="float16")[:, ::-1]], dict(in_format="center", coord_start=0, score_index=4)
    ),
    Case(NMS, [detections(4)], dict(topk=0)),
    Case(
        "_contrib_box_decode",
        [real(2, 3, 4), positive(1, 3, 4)],
        dict(std0=0.1, std1=0.2, std2=0.3, std3=0.4),
        wrt=(0, 1),
        derivative=False,
    ),
    Case("_contrib_box_decode", [real(2, 3, 4), corners(1, 3)], dict(format="corner", clip=0.5)),
    Case("_contrib_box_iou", [corners(2, 3), corners(4, seed=1)], wrt=(0, 1), derivative=False),
    Case("_contrib_box_iou", [real(9, 4, low=-0.5), real(7, 4, low=-0.5)], dict(format="center")),
    Case(
        "_contrib_box_encode",
        [
            whole(2, 5, low=-1, high=2),
            whole(2, 5, high=3),
            corners(2, 5),
            corners(2, 3),
            real(4),
            positive(4),
        ],
    ),
]

MATCHING = "_contrib_bipartite_matching"
CASES += [
    Case(MATCHING, [real(2, 4, 5)], dict(threshold=0.5), wrt=(0,), derivative=False),
    Case(MATCHING, [whole(6, 4, high=4, dtype="float64")], dict(threshold=2, is_ascend=True)),
]
