"""The CPU's pooling by shifted views against the `reduce_window` that accelerators get."""

import jax
import numpy as np
import pytest
from jax import lax

from mxjax import ops
from mxjax._core.kernels import pool
from mxjax._core.kernels.windows import Window


@pytest.mark.parametrize(
    ("shifts", "start", "combine"),
    [(pool._max_of_shifts, -np.inf, lax.max), (pool._sum_of_shifts, 0, lax.add)],
)
@pytest.mark.parametrize(("pad", "positions"), [((0, 0), (3, 2)), ((1, 1), (5, 3))])
def test_shifts_agree_with_reduce_window_ties_included(shifts, start, combine, pad, positions):
    data = np.random.RandomState(0).randint(0, 3, (2, 8, 7, 3)).astype("float32")
    window = Window.of((3, 2), (2, 3), (), pad)

    def with_gradient(function):
        output, pullback = jax.vjp(lambda x: function(x, window, positions), data)
        return output, *pullback(np.arange(output.size, dtype="float32").reshape(output.shape))

    got = jax.jit(lambda: with_gradient(shifts))()
    want = jax.jit(lambda: with_gradient(lambda *args: pool._reduce_window(start, combine, *args)))()
    for a, b in zip(got, want):
        np.testing.assert_array_equal(a, b)


def test_same_pooling_pads_at_the_end_in_any_rank():
    data = np.arange(9, dtype="float32").reshape(1, 1, 3, 3)
    output = ops.pooling(data, kernel=(2, 2), stride=(2, 2), pooling_convention="same")
    np.testing.assert_array_equal(output[0, 0], [[4, 5], [7, 8]])
