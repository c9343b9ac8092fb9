"""No call shares a caller's NumPy array, or reads it after it has returned."""

import numpy as np

import mxjax as mx
from mxjax import ops
from mxjax._core.runtime.devices import _aligned as aligned  # JAX would share such memory


def test_a_function_of_ops_copies_numpy_inputs():
    buffer = aligned(np.ones((64, 64), "float32"))
    result = ops.identity(buffer)
    buffer[:] = 3
    np.testing.assert_array_equal(result, 1)


def test_apply_copies_numpy_inputs_and_state():
    net = mx.sym.BatchNorm(mx.sym.var("data"), name="bn")
    ones = np.ones(64, "float32")
    model = mx.Model(
        net.handle,
        {"bn_gamma": ones, "bn_beta": 0 * ones},
        {"bn_moving_mean": 0 * ones, "bn_moving_var": ones},
    )
    data, variance = aligned(np.ones((512, 64), "float32")), aligned(ones)
    (output,), state = model.apply(model.params, {**model.state, "bn_moving_var": variance}, {"data": data})
    data[:] = variance[:] = 3
    np.testing.assert_allclose(output, 1.001**-0.5, rtol=1e-6)
    np.testing.assert_array_equal(state["bn_moving_var"], 1)
