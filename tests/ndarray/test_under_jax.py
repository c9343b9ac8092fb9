import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, autograd, nd
from tests.ndarray.arrays import items, ramp


def program(x):
    y = nd.zeros((2, 2))
    y[0] = x * x
    y[1, :1] += x[1]
    return (y.reshape(-1) + nd.arange(4) + nd.array([1, 1, 1, 1])).sum()


def test_nd_code_runs_under_jit_vmap_and_grad():
    x = nd.array([2, 3])
    assert items(program(x)) == items(jax.jit(program)(x)) == [26]
    assert items(jax.vmap(program)(nd.array([[2, 3], [0, 1]]))) == [[26], [12]]
    assert items(jax.grad(lambda x: program(x).asjax()[0])(x)) == [4, 7]


def test_jax_arrays_go_in_and_out_without_a_copy():
    value = jnp.arange(4.0)
    assert nd.array(value).asjax() is nd.NDArray(value).asjax() is value
    assert items(nd.relu(value - 2)) == [0, 0, 0, 1]
    assert jnp.sum(ramp(4)) == 6


def test_scalars_and_indices_may_be_traced():
    scaled_row = jax.jit(lambda x, i, factor: x[i] * factor)
    assert items(scaled_row(ramp(2, 2), 1, 2.0)) == [4, 6]


def test_a_write_to_an_argument_stays_inside():
    def increment(x):
        x += 1
        return x

    x = ramp(2)
    assert (items(jax.jit(increment)(x)), items(x)) == ([1, 2], [0, 1])


def test_writing_a_tracer_into_an_outside_array_raises():
    outside = nd.zeros(2)
    with pytest.raises(MXNetError, match="from outside"):
        jax.jit(lambda x: x.copyto(outside))(ramp(2))
    assert items(outside + 1) == [1, 1]


def test_a_view_that_was_read_under_jit_holds_no_tracer():
    row = ramp(2, 2)[1]
    assert items(jax.jit(lambda: row + 1)()) == items(row + 1) == [3, 4]


def test_drawing_needs_a_key():
    with pytest.raises(MXNetError, match="using_key"):
        jax.jit(lambda: nd.random.uniform(shape=2))()

    @jax.jit
    def draw(key):
        with mx.random.using_key(key):
            return nd.stack(nd.random.uniform(shape=2), nd.random.uniform(shape=2))

    first, again, other = (draw(jax.random.key(seed)).asnumpy() for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert len(np.unique([first, other])) == 8


def test_dropout_needs_no_key_when_predicting():
    assert items(jax.jit(lambda x: nd.Dropout(x, p=0.25))(ramp(2))) == [0, 1]


def test_the_tape_works_inside_jit():
    @jax.jit
    def gradient(x):
        x.attach_grad()
        with autograd.record():
            y = x[1:] * x[:1]
        y.backward()
        return x.grad

    assert items(gradient(nd.array([2, 3]))) == [3, 2]


def test_under_a_trace_the_callers_64_bit_flag_rules():
    third = jax.jit(lambda x: x.astype("float64") / 3)
    assert third(nd.ones(1)).dtype is np.float32
    with jax.enable_x64(True):
        assert items(third(nd.ones(1))) == [1 / 3]


@pytest.mark.parametrize("make", [nd.array, mx.np.array, lambda x: nd.array(x).tostype("csr")])
def test_tree_map_copies_the_numpy_arrays_that_a_function_returns(make):
    returned = []
    array = jax.tree.map(lambda x: returned.append(np.array(x)) or returned[-1], make([[1, 2]]))
    returned[0][...] = 7
    assert array.asnumpy().tolist() == [[1, 2]]
