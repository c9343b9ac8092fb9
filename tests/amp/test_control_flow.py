"""`autocast` through loops and branches, whose states and results must agree in dtype."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mxjax import amp, ops

WEIGHT, ROWS, START = (
    np.eye(2, dtype="float32") / 2,
    np.ones((3, 1, 2), "float32"),
    np.ones((1, 2), "float32"),
)


def narrow(x, weight=WEIGHT):
    return ops.fully_connected(x, weight, num_hidden=2, no_bias=True)


def scanned(weight):
    return ops.foreach(lambda row, h: (h, narrow(h + row, weight)), ROWS, START)[1]


def from_a_narrow_state(weight):
    body = lambda row, states: (row, [ops.exp(-narrow(states[0], weight)), states[0]])  # noqa: E731
    return ops.foreach(body, ROWS, [narrow(START), narrow(START)])[1][1]


def looped(weight):
    return ops.while_loop(
        lambda i, h: i < 2, lambda i, h: (narrow(h), (i + 1, narrow(h, weight))), [0, START], 3
    )[1][1]


def branched(weight):
    return ops.cond(jnp.ones(1), lambda: narrow(START, weight), lambda: jnp.asarray(START))


@pytest.mark.parametrize("function", [scanned, from_a_narrow_state, looped, branched])
def test_what_is_carried_takes_the_wider_dtype(function):
    def run(weight):
        result, pullback = jax.vjp(function, weight)
        return result, pullback(jnp.ones_like(result))[0]

    mixed = jax.jit(amp.autocast("bfloat16")(run))
    assert "bf16" in str(mixed.trace(WEIGHT).jaxpr)
    for found, expected in zip(mixed(WEIGHT), jax.jit(run)(WEIGHT), strict=True):
        assert found.dtype == "float32"
        np.testing.assert_allclose(found, expected, atol=2**-7)


@amp.autocast("bfloat16")
def test_a_state_that_stays_narrow_is_left_so():
    assert (
        jax.eval_shape(lambda: ops.foreach(lambda row, h: (row, narrow(h)), ROWS, narrow(START)))[1].dtype
        == "bfloat16"
    )
