"""Each NumPy form on sparse arrays gives the values, storage and gradients of the JAX sparse form."""

import jax
import numpy as np
import pytest
import scipy.sparse

from mxjax._core.numpy_forms import find_form
from mxjax._core.numpy_forms.registry import RowUpdate
from mxjax._core.operator.registry import find
from mxjax._core.operator.sparse_forms import STORAGE
from mxjax._core.operator.sparse_gradients import pull_back
from mxjax._core.sparse import host
from mxjax._core.sparse.arrays import (
    CSR,
    RowSparse,
    Sparse,
    as_sparse_on_host,
    as_storage,
    storage_of,
    zeros_on_host,
)
from tests.numpy_forms.agreement import assert_close
from tests.ops.sparse.test_forms import CASES, FULL, ROWS, TABLE, A, B, on_host

NONE = np.zeros((4, 4), "float32")
WITHOUT_FORM = {"_scatter_elemwise_div", "_contrib_getnnz", "broadcast_sub"}
MORE = [
    ("sqrt", "r:r", [FULL * (A != 0)], {}),
    ("sign", "r:r", [A], {}),
    ("abs", "r:r", [A], {}),
    ("ceil", "r:r", [A], {}),
    ("elemwise_add", "rr:r", [NONE, B], {}),
    ("dot", "cd:d", [A, FULL[0]], {}),
    ("dot", "cr:r", [NONE, B], dict(transpose_a=True)),
    ("dot", "cd:d", [A.astype("float16"), FULL.astype("float16")], {}),
    ("Embedding", "dr:d", [ROWS * 3 - 1, B], TABLE),
    ("_contrib_SparseEmbedding", "dd:d", [ROWS, B], TABLE),
    ("sum", "c:d", [A], {}),
    ("norm", "c:d", [A], dict(axis=0)),
    ("_square_sum", "r:r", [FULL], dict(axis=1, keepdims=True)),
    ("slice", "c:c", [A], dict(begin=(2,), end=(4,))),
    ("cast_storage", "d:r", [FULL], dict(stype="row_sparse")),
]
EACH = [
    pytest.param(name, signature, arrays, attrs, id=f"{name}-{signature}")
    for name, signatures, arrays, attrs in CASES + MORE
    for signature in signatures.split()
    if name not in WITHOUT_FORM and (name, signature) != ("elemwise_sub", "dc:d")
]


def stored(signature, arrays):
    """Arrays on the host, which a form cannot write to."""
    made = [as_storage(x.copy(), STORAGE[letter]) for letter, x in zip(signature, arrays)]
    for leaf in jax.tree.leaves(made):
        leaf.flags.writeable = False
    return made


def assert_same(found, wanted):
    assert all(isinstance(x, np.ndarray) for x in jax.tree.leaves(found))
    assert storage_of(found) == storage_of(wanted)
    assert_close(on_host(found), np.asarray(on_host(wanted)))
    if isinstance(wanted, Sparse):  # the very layout that a constructor gives these positions
        layout = wanted._record_on_host(wanted._record())
        assert (found.capacity, found.shape) == (layout.capacity, layout.shape)
        for ours, theirs in zip(found._pattern, layout._pattern, strict=True):
            assert_close(ours, theirs)


@pytest.mark.parametrize(("name", "signature", "arrays", "attrs"), EACH)
def test_a_form_agrees_with_the_jax_form(name, signature, arrays, attrs):
    operator, inputs = find(name), stored(signature, arrays)
    settings = operator.parse(attrs)
    sparse_form = operator.choose_storage(inputs, settings).form
    (result,), pullback = find_form(operator, settings, inputs)(*inputs, **settings)
    cotangent = np.arange(1, result.size + 1, dtype=result.dtype).reshape(result.shape) % 5
    cotangent[0] = 0
    kinds = {"d", "r" if storage_of(result) == "default" else storage_of(result)[0]}
    cotangents = stored(sorted(kinds), [cotangent] * 2) if sparse_form else []
    asked = [(g, [i]) for g in cotangents for i in range(len(inputs))]

    @jax.jit
    def reference(inputs, cotangents):
        pulled = [
            pull_back(operator, sparse_form, settings, x[1], g, *inputs) for g, x in zip(cotangents, asked)
        ]
        return operator.call(inputs, settings, form=sparse_form)[0], pulled

    wanted, pulled = reference(inputs, [g for g, _ in asked])
    assert_same(result, wanted)
    for (g, (i,)), expected in zip(asked, pulled):
        with np.errstate(all="ignore"):
            found = pullback([k == i for k in range(len(inputs))], g)[i]
        if found is None:
            assert not on_host(expected[i]).any()
        else:
            assert_same(found, expected[i])


@pytest.mark.parametrize(
    ("name", "signature", "dtype", "attrs"),
    [
        ("sgd_update", "dr", "float64", dict(wd=0.5, clip_gradient=0.3)),
        ("sgd_mom_update", "rrr", "float32", dict(wd=0.5, momentum=0.9)),
        ("adam_update", "drdd", "float16", dict(wd=0.5)),
        ("_sparse_adagrad_update", "drd", "float32", {}),
        ("_contrib_group_adagrad_update", "rrr", "float32", {}),
        ("ftrl_update", "rrrr", "float32", dict(wd=0.5)),
    ],
)
def test_a_lazy_update_returns_only_the_rows_that_it_changes(name, signature, dtype, attrs):
    operator, state = find(name), B[:, :1] if "group" in name else B
    settings = operator.parse(dict(attrs, lr=0.1))
    reference = jax.jit(lambda *xs: operator.call(xs, settings))
    for grad in A, NONE, A[::-1] + A:
        inputs = stored(signature, [x.astype(dtype) for x in (FULL, grad, state, FULL)])
        results, _ = find_form(operator, settings, inputs)(*inputs, **settings)
        assert results[0].base is inputs[0] and results[0].rows.tolist() == inputs[1].indices.tolist()
        with jax.enable_x64(dtype == "float64"):
            for found, wanted in zip(results, reference(*inputs), strict=True):
                assert_same(found.applied() if isinstance(found, RowUpdate) else found, wanted)


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_large_products_through_scipy(stype):
    random = np.random.RandomState(0)
    matrix = scipy.sparse.random(200, 200, 0.05, dtype="float32", random_state=random)
    dense = (random.rand(200, 5, 8) * (random.rand(200, 1, 1) < 0.8)).astype("float32")
    left, right = as_sparse_on_host(matrix), as_storage(dense, stype)
    assert matrix.nnz * 40 > host._WORTH_SCIPY
    assert_close(host.product(left, right), np.tensordot(matrix.toarray(), dense, 1))
    assert_close(host.transposed_product(left, right).todense(), np.tensordot(matrix.toarray().T, dense, 1))


@pytest.mark.parametrize("kind", [CSR, RowSparse])
def test_an_array_on_the_host_stays_there(kind):
    array, wanted = as_storage(A * 8, kind.stype), kind.fromdense(A * 8)
    assert isinstance(wanted.values, jax.Array) and isinstance(kind.zeros((2, 2)).values, jax.Array)
    assert_same(array.trimmed(), wanted)
    assert_same(array.astype("uint8"), wanted.astype("uint8"))
    assert_same(zeros_on_host(kind.stype, (4, 4), "float32"), kind.zeros((4, 4)))
    assert_close(array.todense(), A * 8)
    assert array.count == wanted.count and not isinstance(array.count, jax.Array)


def test_a_product_in_bands_of_rows_equals_the_whole_one(monkeypatch):
    monkeypatch.setattr(host, "_WORTH_A_THREAD", 1000)
    monkeypatch.setattr(host, "count_cores", lambda: 5)
    random = np.random.default_rng(0)
    dense, other = random.random((300, 200), "float32"), random.random((200, 40), "float32")
    dense[dense < 0.9] = dense[:7] = dense[-9:] = 0
    np.testing.assert_allclose(host.product(as_storage(dense, "csr"), other), dense @ other, rtol=1e-5)
