import numpy as np

from mxjax._parity.case import Case, positive, real, whole

LAST = dict(blank_label="last")
HAWKES = [
    positive(2, 3),
    real(3, low=0.1, high=0.6),
    positive(3),
    positive(2, 3),
    positive(2, 4),
    whole(2, 4, high=3, dtype="int32"),
    [2, 4],
    [10, 9],
]


def softmax(x: np.ndarray, label: np.ndarray) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)


CASES = [
    Case("WarpCTC", [real(6, 4), [1, 2, 3, 0]], dict(input_length=3, label_length=2), formula=softmax),
    Case("softmax_cross_entropy", [real(3, 4), whole(3, high=4)], wrt=(0,)),
    Case("softmax_cross_entropy", [[[0, 100]], [0]], wrt=(0,), derivative=False),
    Case("CTCLoss", [real(5, 3, 4), [[1, 1, 3], [2, 0, 3], [0, 0, 0]]], wrt=(0,)),
    Case(
        "CTCLoss",
        [real(5, 2, 4), np.array([[0, 2, -1], [1, -1, -1]], "int32"), [5, 3]],
        dict(LAST, use_data_lengths=True),
        wrt=(0,),
    ),
    Case("CTCLoss", [real(4, 2, 3), [[0, 1], [1, 0]], [2, 1]], dict(LAST, use_label_lengths=True), wrt=(0,)),
    Case("CTCLoss", [real(2, 2, 3), [[1, 1], [1, 2]]]),
    Case("_contrib_hawkesll", HAWKES, wrt=(0, 1, 2, 3), derivative=False),
]
