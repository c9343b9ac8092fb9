import numpy as np

from mxjax._parity.case import Case, real, whole

MATRIX = real(3, 4)
TABLE = dict(input_dim=3, output_dim=4)


def set_two_items(lhs: np.ndarray, rhs: np.ndarray, indices: np.ndarray) -> np.ndarray:
    result = lhs.copy()
    result[[0, 2], [1, 3]] = rhs
    return result


CASES = [
    Case("take", [MATRIX, [[-1.2, 3.5], [1.9, 1.1]]], wrt=(0, 1)),
    Case("take", [MATRIX, np.array([-1, 5, -6], "int32")], dict(axis=-1, mode="wrap"), wrt=(0,)),
    Case("take", [whole(3, dtype="uint8"), [2, 0]], dict(mode="raise")),
    Case("batch_take", [MATRIX, np.array([-1, 2, 9], "int32")]),
    Case("pick", [MATRIX, [-1.5, 2.5, 9.5]], wrt=(0, 1)),
    Case("pick", [MATRIX, [-1, 4, 0, 1]], dict(axis=0, mode="wrap", keepdims=True), wrt=(0,)),
    Case("pick", [real(3), np.array([2], "int64")]),
    Case("Embedding", [[[-1.5, 3.5], [1.9, 1.2]], MATRIX], TABLE, wrt=(1,)),
    Case("Embedding", [whole(2, high=3, dtype="int32"), real(3, 4, dtype="float16")], TABLE),
    Case("_contrib_SparseEmbedding", [[2, 0], MATRIX], TABLE, formula=lambda data, weight: weight[[2, 0]]),
    Case("gather_nd", [real(2, 3, 2), [[1, 1, 0], [2, 2, 0]]], wrt=(0,)),
    Case("gather_nd", [MATRIX, np.array([[[-1], [0]], [[2], [-4]]], "int32")]),
    Case("where", [whole(3, 4, high=2, dtype="int32"), MATRIX, MATRIX], wrt=(1, 2)),
    Case("where", [[0.5, 0, -1], MATRIX, MATRIX], wrt=(0, 1, 2)),
    Case("_contrib_boolean_mask", [MATRIX, [0.5, 0, -1]], wrt=(0,)),
    Case("diag", [real(3, 2, 4)], dict(k=1, axis1=-1, axis2=0), wrt=(0,)),
    Case("diag", [real(2)], dict(k=-1), wrt=(0,)),
    Case("one_hot", [[[1.9, -0.5], [-1, 3]]], dict(depth=3)),
    Case(
        "one_hot", [whole(2, high=3, dtype="uint8")], dict(depth=3, on_value=2.7, off_value=-1, dtype="int8")
    ),
    Case("_onehot_encode", [[1, 7, 3], MATRIX]),
    Case("fill_element_0index", [MATRIX, real(3), [1, 0, 3]]),
    Case("scatter_nd", [real(2, 2), [[1, 0], [2, 1]]], dict(shape=(2, 3, 2)), wrt=(0,)),
    Case("scatter_nd", [[1, 2, 3], [[0, 0, 1]]], dict(shape=(3,)), wrt=(0,), derivative=False),
    Case("_scatter_set_nd", [MATRIX, real(2), [[0, 2], [1, 3]]], dict(shape=(3, 4)), formula=set_two_items),
    Case("_contrib_index_copy", [MATRIX, np.array([2, 0], "int32"), real(2, 4)], wrt=(0, 2)),
    Case("_ravel_multi_index", [[[1.5, 5], [2.5, 0]]], dict(shape=(-1, 3))),
    Case("_unravel_index", [np.array([7, 23, 50], "int32")], dict(shape=(2, 3, 4))),
    Case("_contrib_index_array", [real(2, 3)]),
    Case("_contrib_index_array", [real(2, 3, 2)], dict(axes=(-1, 0))),
]
