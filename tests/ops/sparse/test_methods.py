"""Python's operators on sparse arrays give NumPy's values, in the documented class."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse

from mxjax import MXNetError, nd, ops
from mxjax.ops import CSR, RowSparse, StorageFallbackWarning

pytestmark = pytest.mark.filterwarnings("error::mxjax.ops.StorageFallbackWarning")

A = np.float32([[1, 0, -2], [0, 0, 0], [0, 3, 0], [4, 0, 0]])
B = np.float32([[0, 0, 2], [5, 0, 0], [0, 0, 0], [0, 0, 0]])
FULL = np.arange(1, 13, dtype="float32").reshape(4, 3)

# In `x` and `y`, of one class. The result's class for a CSR and for a RowSparse: c, r, or d for dense.
EXPRESSIONS = {
    "sums": [
        (lambda x, y: x - y, "cr"),
        (lambda x, y: x + -abs(x), "cr"),
        (lambda x, y: FULL[0] - x + 1, "dd"),
        (lambda x, y: x.sum(axis=-1, keepdims=True), "dd"),
        (lambda x, y: x.sum(), "dd"),
    ],
    "scaling": [
        (lambda x, y: x * y, "cr"),
        (lambda x, y: FULL[:, :1] * x / 2, "cr"),
        (lambda x, y: 2 * x / jnp.asarray(FULL[0]), "cr"),
        (lambda x, y: x.astype("int32") / 2, "cr"),
    ],
    "products": [
        (lambda x, y: x @ FULL[0], "dr"),
        (lambda x, y: FULL.T @ x, "dd"),
        (lambda x, y: x.T @ y, "cd"),
        (lambda x, y: x.astype("int32") @ np.int32([2**24 + 1, 0, 0]), "dr"),
        (lambda x, y: x @ np.stack([FULL.T, -FULL.T]), "dr"),
    ],
    "rows": [
        (lambda x, y: x[1:], "cr"),
        (lambda x, y: x[::-2], "cr"),
        (lambda x, y: x[jnp.array([-1, 1, 0, 0])], "cr"),
        (lambda x, y: x[[True, False, False, True], :], "cr"),
    ],
}
CLASSES = {"c": CSR, "r": RowSparse, "d": jax.Array}


def dense(array):
    """The values, after checking that positions are sorted and unique, and that the padding is zero."""
    if isinstance(array, ops.Sparse) and not array.batch_shape:
        record = array._record()
        assert record.checked().indices.tolist() == record.indices.tolist()
        assert not np.asarray(array.values)[len(record.data) :].any()
    return np.asarray(array)


@pytest.mark.parametrize("family", EXPRESSIONS)
@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_expressions_equal_the_dense_ones(kind, family):
    cases = EXPRESSIONS[family]
    results = jax.jit(lambda *xs: [f(*xs) for f, _ in cases])(kind.fromdense(A), kind.fromdense(B))
    for result, (function, classes) in zip(results, cases):
        assert isinstance(result, CLASSES[classes[kind is RowSparse]])
        np.testing.assert_array_equal(dense(result), function(A, B))


def test_a_row_keeps_its_axis_and_columns_take_a_slice():
    matrix = CSR.fromdense(A)
    assert (matrix.nnz, RowSparse.fromdense(A).nnz) == (4, 9)
    assert dense(matrix[-4, 1:]).tolist() == [[0, -2]]
    with pytest.raises(IndexError, match="index 4 is out of range"):
        matrix[4]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x @ x, r"shapes \(4, 3\) and \(4, 3\)"),
        (lambda x: x + CSR.zeros((3, 3)), "cannot add or subtract"),
        (lambda x: x * np.ones((2, 4, 3)), "cannot scale"),
        (lambda x: x[0, 1], "a slice without a step"),
        (lambda x: x[np.eye(2, dtype=int)], "a list of rows"),
    ],
)
def test_bad_operands_are_refused(function, message):
    with pytest.raises(MXNetError, match=message):
        function(CSR.fromdense(A))


def test_a_quotient_of_sparse_arrays_is_not_defined():
    with pytest.raises(TypeError, match="unsupported operand"):
        CSR.fromdense(A) / scipy.sparse.csr_matrix(A)


@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_ops_keep_sparse_what_mxnet_makes_dense(kind):
    @jax.jit
    def results(x, key):
        dropped = [ops.dropout(x, p=0.5, axes=axes, key=key, training=True) for axes in ((), (1,))]
        return ops.transpose(x), ops.cast(x, dtype="int8"), ops.broadcast_mul(FULL[0], x), *dropped

    turned, *others = results(kind.fromdense(A), jax.random.key(1))
    assert type(turned) is CSR and all(type(x) is kind for x in others)
    cast, product, each, by_row = map(dense, others)
    assert (dense(turned).tolist(), cast.tolist(), cast.dtype) == (A.T.tolist(), A.tolist(), np.int8)
    np.testing.assert_array_equal(product, FULL[0] * A)
    assert set(each[A != 0] / A[A != 0]) == {0, 2} and not each[A == 0].any()
    np.testing.assert_array_equal(by_row, 2 * A * by_row.any(1, keepdims=True))


def test_nd_still_gives_mxnets_dense_results():
    with pytest.warns(StorageFallbackWarning):
        assert nd.transpose(nd.array(A).tostype("csr")).stype == "default"
