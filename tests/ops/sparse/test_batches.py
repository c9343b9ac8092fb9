"""Capacities, batches, traced indices, BCSR and export."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.sparse import BCSR

from mxjax import MXNetError, nd, ops
from mxjax.ops import CSR, RowSparse, StorageFallbackWarning

A = np.float32([[1, 0, 2], [0, 0, 0], [0, 3, 0]])
BOTH = np.stack([A, np.eye(3, dtype="float32")])


@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_any_capacity_that_is_large_enough_can_be_chosen(kind):
    for array in (kind.fromdense(A.tolist(), size=20), kind.fromdense(A, size=3).padded(20)):
        assert (array.capacity, np.asarray(array).tolist()) == (20, A.tolist())
    assert ops.cast_storage(array, stype=kind.stype, size=6).capacity == 6
    with pytest.raises(MXNetError, match=r"capacity is 1, but \d is needed"):
        array.padded(1)


def test_under_jit_a_small_capacity_keeps_the_first_elements():
    cut = jax.jit(lambda x: x.padded(1))(CSR.fromdense(A))
    assert (cut.data.tolist(), cut.indptr.tolist()) == ([1], [0, 1, 1, 1])


@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_a_batch_acts_as_the_stack_of_its_members(kind):
    batch = kind.stack([kind.fromdense(A, size=5), kind.fromdense(BOTH[1])])
    assert (batch.shape, batch.batch_shape) == ((2, 3, 3), (2,))
    assert [np.asarray(x).tolist() for x in pickle.loads(pickle.dumps(batch))] == BOTH.tolist()

    @jax.jit
    def results(batch):
        returned = jax.vmap(lambda row: batch[0] * row)(BOTH[:, 0])
        return returned.todense(), ((batch.T / 2 - batch[1].T) @ BOTH), batch.sum((0, 2))

    expected = A * BOTH[:, :1], (BOTH.mT / 2 - BOTH[1]) @ BOTH, BOTH.sum((0, 2))
    assert [x.tolist() for x in results(batch)] == [x.tolist() for x in expected]


def test_a_batch_is_never_taken_for_one_matrix():
    batch = CSR.stack(map(CSR.fromdense, BOTH))
    for read in (lambda: batch.indices, batch.to_scipy, lambda: nd.array(batch)):
        with pytest.raises(MXNetError, match="is a batch"):
            read()
    with pytest.warns(StorageFallbackWarning, match="under jax.vmap"):
        assert ops.sum(batch, axis=2).tolist() == BOTH.sum(2).tolist()
    with pytest.raises(MXNetError, match="out_axes=0"):
        jax.vmap(lambda x: x, out_axes=1)(batch).todense()


def test_traced_indices_are_sorted_summed_and_dropped_if_they_have_no_place():
    @jax.jit
    def build(data, rows, columns, indptr):
        return (
            CSR.from_coo(data, rows, columns, (3, 3)),
            CSR(data, columns, indptr, (3, 3)),
            RowSparse(data, rows, (3,)),
        )

    data, rows, columns = np.float32([0.5, 1, 1.5, 9, 3, 9]), [0, 0, 0, 0, 2, -1], [2, 0, 2, 7, 1, 0]
    *matrices, vector = build(data, np.int32(rows), np.float32(columns), np.int32([0, 4, 4, 5]))
    assert [(x.data.tolist(), np.asarray(x).tolist()) for x in matrices] == 2 * [([1, 2, 3], A.tolist())]
    assert (vector.indices.tolist(), vector.data.tolist()) == ([0, 2], [12, 3])
    with pytest.raises(MXNetError, match="row index -1 is outside"):
        CSR.from_coo(data, rows, columns, (3, 3))


def test_concrete_edges_give_the_same_matrix_without_compiling(compilations):
    with compilations() as compiled:
        matrix = CSR.from_coo([0.5, 1, 1.5, 9, 3, 9], [0, 0, 0, 0, 2, 3], [2, 0, 2, 3, 1, 0], (3, 3)).padded(
            7
        )
    assert (matrix.data.tolist(), np.asarray(matrix).tolist(), compiled) == ([1, 2, 3], A.tolist(), [])


def test_bcsr_goes_in_and_out():
    given = BCSR((jnp.float32([2, 1, 3, 0]), jnp.int32([2, 0, 1, 3]), jnp.int32([0, 2, 2, 3])), shape=(3, 3))

    @jax.jit
    def results(given):
        batch = CSR.stack([CSR.from_bcsr(given), CSR.fromdense(BOTH[1])])
        rows = RowSparse.fromdense(A).to_bcsr()
        matrices = ops.dot(given, BOTH[1]), batch[0].to_bcsr() @ BOTH[1], rows.todense()
        return matrices, (CSR.from_bcsr(batch.to_bcsr()), CSR.from_bcoo(batch.to_bcoo()))

    matrices, batches = results(given)
    assert [x.tolist() for x in matrices] == 3 * [A.tolist()]
    assert [np.asarray(x).tolist() for x in batches] == 2 * [BOTH.tolist()]


def test_a_function_of_sparse_arrays_is_exported_with_a_free_capacity():
    pytest.importorskip("flatbuffers")
    matrix = CSR.fromdense(A)
    (free,) = jax.export.symbolic_shape("n")
    spec = jax.tree.map(lambda x: jax.ShapeDtypeStruct((free,) if len(x) == 9 else x.shape, x.dtype), matrix)
    exported = jax.export.export(jax.jit(lambda x: (x @ A, 2 * x.T)))(spec)
    product, turned = jax.export.deserialize(exported.serialize()).call(matrix.padded(5))
    assert (product.tolist(), np.asarray(turned).tolist()) == ((A @ A).tolist(), (2 * A.T).tolist())
