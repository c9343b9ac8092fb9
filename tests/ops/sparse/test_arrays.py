import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from jax.experimental.sparse import BCOO

from mxjax import MXNetError, ops
from mxjax.ops import CSR, RowSparse

DENSE = np.float32([[1, 0, 2], [0, 0, 0], [0, 3, 0]])


def test_a_csr_shows_its_parts_without_padding():
    matrix = CSR.fromdense(DENSE)
    assert (matrix.stype, matrix.shape, matrix.dtype, matrix.capacity) == ("csr", (3, 3), np.float32, 9)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 2, 3], [0, 2, 1])
    assert (matrix.indptr.tolist(), int(matrix.count), matrix.indices.dtype) == ([0, 2, 2, 3], 3, np.int64)


def test_constructors_sort_their_indices():
    assert CSR([2.0, 1, 3], [2, 0, 1], [0, 2, 2, 3], (3, 3)).todense().tolist() == DENSE.tolist()
    rows = RowSparse(DENSE[[2, 0]], [2, 0], (3, 3))
    assert (rows.indices.tolist(), rows.todense().tolist()) == ([0, 2], DENSE.tolist())


@pytest.mark.parametrize(
    ("indices", "indptr", "message"),
    [
        ([0, 3], [0, 1, 2], "index 3 is outside"),
        ([0, -1], [0, 1, 2], "index -1 is outside"),
        ([1, 1], [0, 2, 2], "index 1 is repeated"),
        ([0, 1], [0, 3, 2], "must rise"),
        ([0, 1], [1, 1, 2], "must rise"),
        ([0, 1], [0, 2], "must be 3 integers"),
        ([0, 1.5], [0, 1, 2], "whole numbers"),
        ([0], [0, 1, 1], "values have shape"),
    ],
)
def test_malformed_indices_are_refused(indices, indptr, message):
    with pytest.raises(MXNetError, match=message):
        CSR([1.0, 2.0], indices, indptr, (2, 3))


@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_conversions_round_trip(kind):
    array = kind.fromdense(DENSE)
    np.testing.assert_array_equal(array.to_scipy().toarray(), DENSE)
    np.testing.assert_array_equal(jax.jit(kind.from_bcoo)(array.to_bcoo()).todense(), DENSE)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(array)).todense(), DENSE)
    traced = jax.jit(kind.fromdense)(DENSE)
    assert (traced.indices.tolist(), traced.data.tolist()) == (array.indices.tolist(), array.data.tolist())


def test_repeated_positions_of_a_bcoo_or_scipy_matrix_add_up():
    values, rows, columns = np.float32([3, 1, 0.5, 1.5]), [2, 0, 0, 0], [1, 0, 2, 2]
    bcoo = BCOO((jnp.array(values), jnp.array([rows, columns]).T), shape=(3, 3))
    for given in (bcoo, scipy.sparse.coo_matrix((values, (rows, columns)), (3, 3))):
        result = ops.negative(given)
        assert (result.stype, result.data.tolist()) == ("csr", [-1, -2, -3])


def test_cast_storage_refuses_a_size_that_it_can_see_is_too_small():
    assert jax.jit(lambda x: ops.cast_storage(x, stype="csr", size=4))(DENSE).values.tolist() == [1, 2, 3, 0]
    with pytest.raises(MXNetError, match="size is 2, but 3 is needed"):
        ops.cast_storage(DENSE, stype="csr", size=2)


def test_a_huge_array_refuses_to_become_dense():
    with pytest.raises(MXNetError, match="too large to make dense"):
        RowSparse.zeros((10**9, 100)).todense()


def test_values_are_batched_and_differentiated():
    matrix, vector = CSR.fromdense(DENSE), jnp.float32([1, 10, 100])

    def total(values):
        return ops.dot(ops.broadcast_div(matrix.with_values(values), vector), vector * vector).sum()

    slopes = jax.jit(jax.vmap(jax.grad(total)))(jnp.stack([matrix.values, 2 * matrix.values]))
    np.testing.assert_allclose(slopes, 2 * [[1, 100, 10, 0, 0, 0, 0, 0, 0]])


def test_a_constructor_takes_traced_values():
    def total(data):
        return ops.dot(CSR(data, [2, 0, 1], [0, 2, 2, 3], (3, 3)), jnp.float32([1, 10, 100])).sum()

    assert jax.jit(jax.grad(total))(jnp.ones(3)).tolist() == [100, 1, 10]


def test_matrices_with_different_positions_are_batched():
    batch = jax.jit(jax.vmap(CSR.fromdense))(np.stack([DENSE, DENSE.T]))
    assert jax.jit(jax.vmap(lambda x: ops.sum(x, axis=1)))(batch).tolist() == [[3, 0, 3], [1, 3, 2]]
