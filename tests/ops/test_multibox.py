import numpy as np

from mxjax import ops

ANCHORS = np.float32([[[0, 0, 0.5, 0.5], [0.5, 0, 1, 0.5], [0, 0.5, 0.5, 1], [0.5, 0.5, 1, 1]]])
LABEL = np.float32([[[2, 0, 0, 0.5, 0.6]]])
LOGITS = np.float32([[[0, 3, 1, 2], [0, 0, 0, 0]]])


def test_minimum_negative_samples_adds_the_next_hardest():
    *_, classes = ops.multi_box_target(
        ANCHORS, LABEL, LOGITS, negative_mining_ratio=1, minimum_negative_samples=2
    )
    assert classes.tolist() == [[3, -1, 0, 0]]


def test_mining_takes_all_the_negatives_when_there_are_too_few():
    *_, classes = ops.multi_box_target(
        ANCHORS, LABEL, LOGITS, negative_mining_ratio=9, negative_mining_thresh=0.05
    )
    assert classes.tolist() == [[3, 0, -1, 0]]


def test_background_id_chooses_the_class_to_leave_out():
    probabilities = np.float32([[[0.25], [0.625], [0.125]]])
    rows = ops.multi_box_detection(
        probabilities, np.zeros((1, 4), "float32"), ANCHORS[:, :1], background_id=1
    )
    assert rows.tolist() == [[[0, 0.25, 0, 0, 0.5, 0.5]]]
