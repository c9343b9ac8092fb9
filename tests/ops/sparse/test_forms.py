"""Each sparse form gives the dense operator's values, in the storage type that MXNet gives."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import MXNetError, ops
from mxjax._core.operator.registry import OPERATORS, find
from mxjax._core.operator.sparse_forms import FORMS, STORAGE, choose, requested
from mxjax._core.operator.sparse_gradients import _STORING, gradient_storage, pull_back
from mxjax._core.sparse import pieces
from mxjax._core.sparse.arrays import as_storage, dense_of, storage_of
from mxjax.ops import CSR, RowSparse, StorageFallbackWarning

pytestmark = pytest.mark.filterwarnings("error::mxjax.ops.StorageFallbackWarning")

A = np.float32([[0.5, 0, -0.25, 0], [0, 0, 0, 0], [0, 0.75, 0, 0], [0, 0, 0, 0]])
B = np.float32([[0, 0, 2, 0], [3, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
FULL = np.arange(1, 17, dtype="float32").reshape(4, 4)
ROWS = np.float32([2, 0, 2])
TABLE = dict(input_dim=4, output_dim=4)

# Operator, MXNet's storage types (inputs:result), inputs, attributes.
CASES = [
    ("sin", "c:c r:r", [A], {}),
    ("square", "c:c", [A], {}),
    ("zeros_like", "c:c r:r", [A], {}),
    ("clip", "c:c", [A], dict(a_min=0, a_max=0.6)),
    ("_mul_scalar", "r:r", [A], dict(scalar=2)),
    ("_plus_scalar", "c:d", [A], dict(scalar=1)),
    ("_greater_scalar", "c:c", [A], dict(scalar=0.5)),
    ("_greater_scalar", "c:d", [A], dict(scalar=-1)),
    ("elemwise_sub", "cc:c rr:r dc:d", [A, B], {}),
    ("elemwise_mul", "cc:c cd:c dr:r", [A, B], {}),
    ("_maximum", "cc:c", [A, B], {}),
    ("add_n", "rrr:r", [A, B, A], {}),
    ("add_n", "rr:r", [A, FULL], {}),
    ("broadcast_sub", "cd:d", [A, FULL[0]], {}),
    ("broadcast_mul", "cd:c", [A, FULL[:, :1]], {}),
    ("broadcast_mul", "cd:c", [A, FULL[1, :1]], {}),
    ("broadcast_div", "cd:c", [A[:1], FULL[:1]], {}),
    ("_scatter_elemwise_div", "rr:r", [A, FULL], {}),
    ("dot", "cd:d cr:d dc:c", [A, B], {}),
    ("dot", "cd:r cr:r", [A, B], dict(transpose_a=True)),
    ("dot", "dc:c", [FULL, A], dict(transpose_b=True)),
    ("dot", "dc:d", [FULL, A], dict(forward_stype="default")),
    ("dot", "dd:r cd:r", [A, B], dict(forward_stype="row_sparse")),
    ("FullyConnected", "crd:d", [A, B, FULL[0]], dict(num_hidden=4)),
    ("Embedding", "dr:d", [ROWS, B], dict(TABLE, sparse_grad=True)),
    ("sum", "c:d r:d", [A], dict(axis=0)),
    ("mean", "c:d r:d", [A], dict(axis=1, keepdims=True)),
    ("norm", "c:d", [A], {}),
    ("norm", "r:d", [A], dict(axis=1, ord=1)),
    ("_square_sum", "r:r", [A], dict(axis=1, keepdims=True)),
    ("_square_sum", "r:d", [A], dict(axis=0)),
    ("_contrib_getnnz", "c:d", [A], dict(axis=1)),
    ("_sparse_retain", "rd:r", [A, np.float32([3, 2, 2, 9])], {}),
    ("take", "cd:c", [A, ROWS - 3], dict(mode="wrap")),
    ("slice", "c:c", [A], dict(begin=(0, 1), end=(3, 3))),
    ("Concat", "cc:c", [A, B], dict(dim=0)),
    ("cast_storage", "d:c c:c", [A], dict(stype="csr")),
    ("cast_storage", "r:d", [A], dict(stype="default")),
]
EACH = [
    pytest.param(name, signature, arrays, attrs, id=f"{name}-{signature}")
    for name, signatures, arrays, attrs in CASES
    for signature in signatures.split()
]


def stored(signature, arrays):
    return [jax.device_put(as_storage(x, STORAGE[letter])) for letter, x in zip(signature, arrays)]


@pytest.mark.parametrize(("name", "signature", "arrays", "attrs"), EACH)
def test_values_gradients_and_storage_types(name, signature, arrays, attrs):
    operator, inputs = find(name), stored(signature, arrays)
    settings = operator.parse(attrs)
    form = choose(name, inputs, settings)
    wanted = range(len(inputs)) if form.run and name != "_contrib_getnnz" else ()

    def reference(*xs):
        plain = {key: "default" if key.endswith("stype") else x for key, x in attrs.items()}
        return operator(*xs, **plain)

    @jax.jit
    def both(inputs, arrays):
        result, (expected, pullback) = operator(*inputs, **attrs), jax.vjp(reference, *arrays)
        if not wanted:
            return result, expected, {}, ()
        gradients = pull_back(operator, form, settings, wanted, result, *inputs)
        return result, expected, gradients, pullback(expected)

    result, expected, gradients, expected_gradients = both(inputs, arrays)
    assert storage_of(result) == STORAGE[signature[-1]] == (requested(settings) or form.result)
    np.testing.assert_allclose(on_host(result), expected, rtol=1e-6)
    stypes = gradient_storage(operator, form, list(map(storage_of, inputs)), storage_of(result))
    for i in wanted:
        assert storage_of(gradients[i]) == stypes[i]
        np.testing.assert_allclose(on_host(gradients[i]), expected_gradients[i], rtol=1e-6)


def on_host(array):
    """The dense values, after checking that the indices are sorted and unique, and the padding zero."""
    if storage_of(array) == "default":
        return array
    record = array._record()
    assert record.checked().indices.tolist() == record.indices.tolist()
    assert not np.asarray(array.values)[len(record.data) :].any()
    return record.to_dense()


def test_every_form_belongs_to_an_operator_under_its_own_name():
    assert [name for name in (*FORMS, *_STORING) if OPERATORS[name].name != name] == []


def test_every_form_on_stored_values_alone_maps_zero_to_zero():
    same = FORMS["sin"][0].run
    names = [name for name, forms in FORMS.items() if forms[0].run is same and not forms[0].when]
    names = [name for name in names if not name.startswith("_scatter")]
    at_zero = jax.jit(lambda x: {name: find(name)(x) for name in names})(jnp.zeros(1))
    assert len(names) > 30 and [name for name, x in at_zero.items() if x.item()] == []


def test_a_csr_result_touches_stored_items_only():
    matrix = CSR.fromdense(np.float32([[1, 0, 2], [0, 3, 0]]))
    product = jax.jit(ops.broadcast_mul)(matrix, np.float32([np.inf, 1, np.nan]))
    np.testing.assert_array_equal(on_host(product), [[np.inf, 0, np.nan], [0, 3, 0]])
    quotient = jax.jit(ops.broadcast_div)(matrix, np.float32([0, 1, 1]))
    np.testing.assert_array_equal(on_host(quotient), [[np.inf, 0, 2], [0, 3, 0]])
    with pytest.raises(MXNetError, match="use elemwise_div"):
        ops.broadcast_div(matrix, np.ones((2, 3), "float32"))


def test_other_operators_densify_with_one_warning():
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("default")
        results = [ops.exp(CSR.fromdense(A)) for _ in range(2)]
    assert [x.category for x in seen] == [StorageFallbackWarning]
    np.testing.assert_allclose(results[0], np.exp(A), rtol=1e-6)


@pytest.mark.parametrize("columns", [(), (3,)])
def test_a_product_with_long_rows_ignores_what_no_item_meets(columns):
    random = np.random.RandomState(0)
    dense = (random.rand(9, 40) * (random.rand(9, 40) < random.rand(9, 1))).astype("float32")
    dense[3], dense[:, -1] = 0, 0
    matrix, other = CSR.fromdense(dense), random.rand(40, *columns).astype("float32")
    expected, other[-1] = dense @ other, np.inf
    assert matrix.capacity >= 8 * 9
    result, pullback = jax.vjp(jax.jit(lambda x: ops.dot(matrix, x)), other)
    np.testing.assert_allclose(result, expected, rtol=1e-5)
    np.testing.assert_allclose(pullback(expected)[0], dense.T @ expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(200, 400), (9, 2**16 - 1), (9, 2**16)])
def test_a_large_matrix_gives_the_same_product_once_it_is_laid_out(shape):
    random = np.random.RandomState(0)
    dense = (random.rand(*shape) * (random.rand(*shape) < random.rand(shape[0], 1))).astype("float32")
    dense[3], dense[:, -1] = 0, 0
    matrix, vector = CSR.fromdense(dense), random.rand(shape[1], 1).astype("float32")
    expected, vector[-1] = dense.astype("float64") @ vector, np.inf
    for _ in range(2):
        np.testing.assert_allclose(ops.dot(matrix, vector), expected, rtol=1e-5)
    assert pieces._layouts[matrix]


def test_rows_far_apart_are_found_by_sorting():
    first, second = (RowSparse([[1.0], [2.0]], rows, (10**9, 1)) for rows in ([5, 10**9 - 1], [0, 5]))
    total = jax.jit(ops.elemwise_add)(first, second)
    assert (total.indices.tolist(), total.data.tolist()) == ([0, 5, 10**9 - 1], [[1], [3], [2]])


@pytest.mark.parametrize(
    ("name", "signature", "attrs"),
    [
        ("sgd_update", "dr", dict(wd=0.5)),
        ("sgd_mom_update", "rrr", dict(wd=0.5, momentum=0.9)),
        ("adam_update", "drdd", dict(wd=0.5)),
        ("_sparse_adagrad_update", "drd", {}),
        ("ftrl_update", "rrrr", dict(wd=0.5)),
    ],
)
def test_a_lazy_update_is_the_dense_one_on_the_gradients_rows(name, signature, attrs):
    arrays = [FULL, A, FULL / 4, FULL / 2][: len(signature)]
    update = jax.jit(lambda *xs: find(name).call(xs, find(name).parse(dict(attrs, lr=0.1))))
    olds = [arrays[0], *arrays[2:]]
    for new, dense, old in zip(update(*stored(signature, arrays)), update(*arrays), olds, strict=True):
        assert storage_of(new) == STORAGE[signature[0]]
        np.testing.assert_allclose(dense_of(new), np.where(A.any(1, keepdims=True), dense, old), rtol=1e-6)


def test_an_update_is_not_lazy_unless_asked_and_the_state_is_stored_like_the_weight():
    weight, grad = np.float32([[1], [1]]), RowSparse([[1.0]], [0], (2, 1))
    step = jax.jit(lambda: ops.sgd_update(weight, grad, lr=0.1, wd=1, lazy_update=False))()
    other, _ = jax.jit(lambda: ops.sgd_mom_update(weight, grad, RowSparse.zeros((2, 1)), lr=0.1, wd=1))()
    np.testing.assert_allclose([step, other], 2 * [[[0.8], [0.9]]], rtol=1e-6)
