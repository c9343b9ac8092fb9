"""What recorded cases cannot show of NumPy mode's searching, editing and linear algebra operators."""

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import ops
from mxjax._parity import routes
from tests.compat.replay import EVERY_CASE
from tests.ops.test_numpy_samplers import CONTINUOUS, draw

DATA = np.array([3, 0, 3, 1], "int32")


def test_none_of_them_waits_for_the_compiler(compilations):
    with compilations() as seen, mx.execution("interpreted"):
        for family, case in EVERY_CASE:
            if family in ("numpy_routines", "numpy_linalg"):
                routes.run_with_nd(mx, case)
                assert not seen, case
        for name, parameters, _ in CONTINUOUS:
            draw(name, size=3, **parameters)
        draw("_npi_choice", [0.5, 0.5], a=2, weighted=True, replace=False, size=2)
        draw("_npi_choice", a=2, size=2)
        draw("_npi_multinomial", [0.5, 0.5], n=20)
    assert not seen


@pytest.mark.parametrize(
    ("function", "want"),
    [
        (ops.npx_nonzero, [[0], [2], [3], [0], [0]]),
        (ops.np_unique, [0, 1, 3, 0, 0]),
        (ops.np_bincount, [1, 1, 0, 2, 0]),
    ],
)
def test_a_size_lets_a_counting_operator_run_under_jit(function, want):
    np.testing.assert_array_equal(jax.jit(lambda x: function(x, size=5))(DATA), want)
    with pytest.raises(mx.MXNetError, match="give size"):
        jax.jit(function)(DATA)


def test_assignment_by_mask_sends_each_gradient_to_its_source():
    def total(data, value):
        return ops.np_boolean_mask_assign_tensor(data, DATA > 1, value) @ np.float32([1, 2, 3, 4])

    to_data, to_value = jax.jit(jax.grad(total, (0, 1)))(np.zeros(4, "float32"), np.zeros(2, "float32"))
    assert (to_data.tolist(), to_value.tolist()) == ([0, 2, 0, 4], [1, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.np_boolean_mask_assign_tensor(DATA, DATA > 1, DATA[:3]), "does not broadcast"),
        (lambda: ops.np_insert_tensor(DATA, obj=[9], val=1), "out of range"),
        (lambda: ops.np_bincount(-DATA), "negative"),
        (lambda: ops.np_solve(np.zeros((2, 2)), np.ones(2)), "singular"),
        (lambda: ops.np_eigvals([[0.0, 1], [-1, 0]]), "complex"),
        (lambda: ops.npx_constraint_check(DATA > 0, msg="not all positive"), "not all positive"),
    ],
)
def test_values_without_an_answer_raise(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
