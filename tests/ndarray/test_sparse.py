import copy
import pickle

import jax
import numpy as np
import pytest
import scipy.sparse

import mxjax as mx
from mxjax import MXNetError, autograd, nd
from mxjax.base import NotSupportedForSparseNDArray
from mxjax.ops import StorageFallbackWarning

pytestmark = pytest.mark.filterwarnings("error::mxjax.ops.StorageFallbackWarning")

A = np.float32([[1, 0, 2], [0, 0, 0], [0, 3, 0]])


def seen(array):
    return array.stype, array.asnumpy().tolist()


def test_each_constructor_gives_the_same_matrix():
    made = [
        nd.sparse.csr_matrix(A),
        nd.sparse.csr_matrix(([1, 2, 3], nd.array([0, 2, 1]), [0, 2, 2, 3])),
        nd.sparse.csr_matrix(([3, 1, 1, 1], ([2, 0, 0, 0], [1, 0, 2, 2]))),
        nd.sparse.csr_matrix(scipy.sparse.coo_matrix(A)),
        nd.array(scipy.sparse.csr_matrix(A)),
        nd.sparse.array(nd.array(A).tostype("csr")),
    ]
    for matrix in made:
        assert (type(matrix), matrix.dtype, seen(matrix)) == (
            nd.sparse.CSRNDArray,
            np.float32,
            ("csr", A.tolist()),
        )
    assert (matrix.indptr.asnumpy().tolist(), matrix.indices.dtype) == ([0, 2, 2, 3], np.int64)
    assert repr(matrix) == "\n<CSRNDArray 3x3 @cpu(0)>"
    assert (matrix.asscipy() != scipy.sparse.csr_matrix(A)).nnz == 0


def test_an_empty_array_has_empty_parts():
    rows = nd.sparse.row_sparse_array((2, 3, 4))
    assert (rows.shape, rows.data.shape, rows.indices.shape) == ((2, 3, 4), (0, 3, 4), (0,))
    assert nd.zeros((2, 3), stype="csr").indptr.asnumpy().tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: nd.sparse.csr_matrix((2, 3), shape=(2, 4)), ValueError),
        (lambda x: nd.sparse.csr_matrix(([], [], [0, 0])), ValueError),
        (lambda x: nd.sparse.csr_matrix(([1], ([-1], [0]))), ValueError),
        (lambda x: nd.sparse.row_sparse_array(([[1], [2]], [1])), MXNetError),
        (lambda x: nd.sparse.zeros("coo", (2, 3)), ValueError),
        (lambda x: nd.sparse.zeros("csr", (2, 3, 4)), MXNetError),
        (lambda x: nd.sparse.array(A), ValueError),
        (lambda x: x.tostype("row_sparse"), ValueError),
        (lambda x: x.copyto(nd.zeros((3, 3), stype="row_sparse")), TypeError),
        (lambda x: x.reshape(9), NotSupportedForSparseNDArray),
        (lambda x: x[::2], ValueError),
        (lambda x: x[3], IndexError),
        (lambda x: x.__setitem__(0, A[0]), ValueError),
    ],
)
def test_bad_calls_raise(call, error):
    with pytest.raises(error):
        call(nd.sparse.csr_matrix(A))


def test_rows_are_sliced_and_retained():
    matrix = nd.sparse.csr_matrix(A)
    assert (seen(matrix[-1]), seen(matrix[:2])) == (("csr", [[0, 3, 0]]), ("csr", A[:2].tolist()))
    kept = nd.sparse.row_sparse_array(A).retain(nd.array([1, 2]))
    assert (kept.indices.asnumpy().tolist(), kept.data.asnumpy().tolist()) == ([1, 2], A[1:].tolist())


def test_a_written_array_keeps_its_storage_type():
    rows, dense = nd.sparse.row_sparse_array(A), nd.array(A)
    alias = rows
    rows += rows
    assert seen(alias) == ("row_sparse", (2 * A).tolist())
    assert seen(nd.negative(dense, out=rows)) == ("row_sparse", (-A).tolist())
    assert seen(nd.negative(rows, out=dense)) == ("default", A.tolist())
    rows[:] = 2
    assert rows.data.asnumpy().tolist() == 3 * [[2, 2, 2]]
    rows[:] = A
    assert rows.indices.asnumpy().tolist() == [0, 2]


def test_the_storage_of_a_result_follows_the_value_of_a_scalar():
    matrix = nd.sparse.csr_matrix(A)
    assert seen(matrix > 1) == ("csr", (A > 1).tolist())
    assert seen(matrix > -1) == ("default", np.ones((3, 3)).tolist())


def test_a_fallback_warns_and_writes_sparse_state_back():
    weight, state = nd.sparse.row_sparse_array(A), nd.sparse.zeros("row_sparse", (3, 3))
    with pytest.warns(StorageFallbackWarning, match="rmsprop_update"):
        nd.rmsprop_update(weight, nd.array(A), state, lr=1, gamma1=0, out=weight)
    assert seen(state) == ("row_sparse", (A * A).tolist())
    np.testing.assert_allclose(weight.asnumpy(), A - (A != 0), atol=1e-6)


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
def test_64_bit_values_survive_arithmetic_files_and_pickles(stype, tmp_path):
    exact = A.astype("float64") + (A != 0) * 2.0**-40
    array = nd.array(exact, mx.cpu(1), "float64").tostype(stype) * 2
    assert array.asjax().values.device == mx.cpu(1).jax_device
    nd.save(tmp_path / "x", {"x": array})
    for other in (
        array,
        nd.load(tmp_path / "x")["x"],
        pickle.loads(pickle.dumps(array)),
        copy.deepcopy(array),
    ):
        assert seen(other) == (stype, (2 * exact).tolist())
    assert seen(array.astype("int32")) == (stype, (2 * A).tolist())


def test_a_sparse_array_passes_through_jit():
    assert seen(jax.jit(lambda x: x * 2)(nd.sparse.csr_matrix(A))) == ("csr", (2 * A).tolist())


def test_an_embedding_has_a_row_sparse_gradient_that_adds_up():
    table = nd.array(A)
    table.attach_grad("add", stype="row_sparse")
    for rows in ([2, 2], [0, 2]):
        with autograd.record():
            looked_up = nd.Embedding(nd.array(rows), table, 3, 3, sparse_grad=True)
        looked_up.backward()
    assert table.grad.indices.asnumpy().tolist() == [0, 2]
    assert table.grad.data.asnumpy().tolist() == [[1, 1, 1], [3, 3, 3]]


def test_a_sparse_gradient_passes_back_through_dense_operators():
    weight = nd.array(A)
    weight.attach_grad()
    with autograd.record():
        output = nd.dot(nd.sparse.csr_matrix(A), (weight * 2).reshape(3, 3)) + weight
    output.backward()
    assert seen(weight.grad) == ("default", [[3, 3, 3], [7, 7, 7], [5, 5, 5]])


def test_an_item_that_is_not_stored_has_a_gradient_too():
    rows = nd.sparse.row_sparse_array(A)
    rows.attach_grad()
    with autograd.record():
        output = (rows * 2).tostype("default")
    output.backward()
    assert seen(rows.grad) == ("row_sparse", 3 * [[2, 2, 2]])


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_a_lazy_update_reuses_the_weights_buffer(stype, back_end):
    weight = nd.ones((4096, 4)).tostype(stype)
    grad = nd.sparse.row_sparse_array((np.ones((1, 4), "float32"), [7]), weight.shape)
    addresses = []
    for _ in range(3):
        nd.sgd_update(weight, grad, lr=0.25, out=weight)
        addresses.append(np.asarray(jax.tree.leaves(weight.handle.borrow())[0]).ctypes.data)
    assert len(set(addresses)) == 1
    assert (weight.asnumpy()[6:9, 0].tolist(), weight.stype) == ([1, 0.25, 1], stype)


def test_a_changing_number_of_items_does_not_compile_again(compilations, compiled):
    weight = nd.ones((2000, 2))
    weight.attach_grad(stype="row_sparse")

    def train(count):
        columns = np.arange(count) * 7
        batch = nd.sparse.csr_matrix((np.ones(count, "float32"), (columns % 20, columns)), (20, 2000))
        with autograd.record():
            output = nd.dot(batch * 2, weight)
        output.backward()
        nd.sgd_update(weight, weight.grad, lr=0.01 * count, out=weight)
        assert weight.grad.indices.asnumpy().tolist() == columns.tolist()

    with compilations() as first:
        train(33), train(34)
    with compilations() as later:
        for count in range(35, 65):
            train(count)
    assert first and not later


def test_a_million_by_a_million_stays_sparse(tmp_path):
    length, random = 10**6, np.random.RandomState(0)
    positions = tuple(random.randint(length, size=(2, 100_000)))
    reference = scipy.sparse.csr_matrix((random.rand(100_000).astype("float32"), positions), (length, length))
    vector = random.rand(length).astype("float32")
    nd.save(tmp_path / "x", [nd.broadcast_mul(nd.array(reference), nd.array(vector))])
    (scaled,) = nd.load(tmp_path / "x")
    assert scaled.asjax().nbytes < 6e6
    np.testing.assert_allclose(nd.dot(scaled, nd.array(vector)).asnumpy(), reference @ vector**2, rtol=1e-5)


@pytest.mark.parametrize("distribution", ["uniform", "powerlaw"])
def test_random_matrices_have_the_density_asked_for(distribution):
    matrix = mx.test_utils.rand_ndarray(
        (6, 8), "csr", 0.5, distribution=distribution, shuffle_csr_indices=True
    )
    lengths = np.count_nonzero(matrix.asnumpy(), 1).tolist()
    assert sum(lengths) == 24 and (distribution == "uniform" or lengths == [2, 4, 8, 8, 1, 1])


def test_random_rows_take_given_indices_and_values():
    rows = mx.test_utils.create_sparse_array((4, 1), "row_sparse", 2, [3, 1], modifier_func=lambda x: x + 1)
    assert seen(rows) == ("row_sparse", [[0], [3], [0], [3]])
