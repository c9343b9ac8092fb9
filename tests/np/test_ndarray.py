"""What MXNet has no answer for: JAX's transformations, and where it crashes or contradicts NumPy."""

import operator
import subprocess
import sys

import jax
import numpy as onp
import pytest

import mxjax as mx
from mxjax import MXNetError, np
from mxjax.numpy_dispatch_protocol import _NUMPY_ARRAY_FUNCTION_LIST
from mxjax.numpy_op_signature import _get_builtin_op

pytestmark = pytest.mark.usefixtures("numpy_mode")


@pytest.fixture
def numpy_mode():
    with mx.np_shape(), mx.np_array():
        yield


def program(x):
    y = np.zeros((2, 2))
    y[0] = x * x
    y[1, :1] += x[1]
    y[y > 5] = 5
    return (y.reshape(-1) + np.arange(4) + np.array([1, x[0], 1, 1])).sum()


def test_np_code_runs_under_jit_vmap_and_grad():
    x = np.array([2, 3])
    assert type(jax.jit(program)(x)) is np.ndarray
    assert program(x).tolist() == jax.jit(program)(x).tolist() == 23
    assert jax.vmap(program)(np.array([[2, 3], [0, 1]])).tolist() == [23, 11]
    assert jax.grad(lambda x: program(x).asjax())(x).tolist() == [5, 1]


def test_scalars_and_indices_may_be_traced():
    scaled_row = jax.jit(lambda x, i, factor: factor * x[i])
    assert scaled_row(np.arange(4).reshape(2, 2), 1, 2.0).tolist() == [4, 6]


def test_reading_through_a_traced_mask_says_what_to_use():
    with pytest.raises(MXNetError, match="use where"):
        jax.jit(lambda x: x[x > 0])(np.ones(2))


FIRST, LAST = onp.array([True, False]), onp.array([True, False, True, True])
KEYS = [
    onp.s_[:, :, LAST],
    onp.s_[..., LAST],
    onp.s_[1, :, LAST],
    onp.s_[FIRST, None, [0, 2]],
    onp.s_[:, onp.arange(12).reshape(3, 4) % 5 == 0],
    onp.s_[1, True],
    onp.s_[..., False],
    onp.s_[2:1],
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_mask_beside_other_indices_works_as_in_numpy(key):
    expected = onp.arange(24.0).reshape(2, 3, 4)
    x = np.array(expected)
    ours = tuple(np.array(p) if isinstance(p, onp.ndarray) else p for p in key) if type(key) is tuple else key
    onp.testing.assert_array_equal(x[ours].asnumpy(), expected[key], strict=True)
    x[ours] = expected[key] = -expected[key]
    onp.testing.assert_array_equal(x.asnumpy(), expected)


def test_a_mask_of_the_wrong_shape_raises():
    with pytest.raises(IndexError, match="does not fit"):
        np.ones((2, 3))[np.ones(3, bool)]


def test_what_fails_in_mxnet_gives_numpys_result():
    x = np.array([90, -180])
    onp.testing.assert_allclose(np.rad2deg(np.deg2rad(x)).asnumpy(), [90, -180], rtol=1e-6)
    square = same = np.eye(2) * 2
    square @= square
    assert same.tolist() == [[4, 0], [0, 4]]
    assert x.sort().tolist() == [-180, 90]
    assert np.result_type(x, "int8") == onp.float32
    assert mx.sym.var("x").as_np_ndarray()[-1].eval(x=x)[0].asscalar() == -180


def test_a_function_that_runs_in_numpy_refuses_to_lose_a_gradient():
    x = np.ones(2)
    x.attach_grad()
    with mx.autograd.record():
        assert np.ndim(x) == 1
        with pytest.raises(ValueError, match="no gradient"):
            np.nanmax(x)


def test_a_function_that_runs_in_numpy_fills_out():
    out = np.zeros(2)
    assert np.nanmax(np.array([[1, np.nan], [3, 4]]), axis=1, out=out) is out
    assert out.tolist() == [1, 4]


def test_a_custom_backward_gets_np_arrays():
    class Double(mx.autograd.Function):
        def forward(self, x):
            return 2 * x

        def backward(self, dy):
            return np.multiply(dy, 3)

    x = np.ones(2)
    x.attach_grad()
    with mx.autograd.record():
        y = Double()(x).sum()
    y.backward()
    assert x.grad.tolist() == [3, 3]


def test_a_classic_program_does_not_import_np():
    code = (
        "import sys, mxjax as mx; (mx.nd.ones(2) + 1).asnumpy(); mx.sym.var('x'); mx.gluon.nn.Dense(1);"
        "print([m for m in sys.modules if m[:5] == 'mxjax' and m[-6:] == '.numpy' and '.ops.' not in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_each_listed_function_of_numpy_reaches_ours():
    for name in _NUMPY_ARRAY_FUNCTION_LIST:
        theirs = operator.attrgetter(name)(onp)
        assert callable(operator.attrgetter(name)(mx.nd.np))
        assert isinstance(theirs, onp.ufunc) or f"{theirs.__module__}.{theirs.__name__}" == f"numpy.{name}"


def test_operators_lead_to_their_functions():
    assert (_get_builtin_op("_np_sum"), _get_builtin_op("_npx_relu")) == (np.sum, mx.npx.relu)


def test_new_shapes_and_counts_compile_nothing(compilations):
    with mx.execution("auto"), compilations() as compiled:
        for n in range(2, 8):
            x = np.arange(2 * n).reshape(n, 2)
            x[x < n] = 0
            assert np.concatenate([x[x > 0], np.ones(n)]).sum() == sum(range(n, 2 * n)) + n
    assert compiled == []
