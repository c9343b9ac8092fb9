import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, autograd, nd
from tests.ndarray.arrays import items, variable


def test_a_symbol_is_one_step_of_the_tape_to_any_order():
    a, b = mx.sym.var("a"), mx.sym.var("b")
    function, x, factor = nd.CachedOp(a * a * b), variable([3]), nd.array([2])
    with autograd.record():
        y = function(x, factor)
    assert autograd.get_symbol(y).list_arguments() == ["var0", "null0"]
    y.backward(retain_graph=True)
    assert (items(y), items(x.grad)) == ([18], [12])
    autograd.grad(y, x, create_graph=True)[0].backward()
    assert items(x.grad) == [4]


def test_out_flags_and_the_number_of_inputs_are_checked():
    function, out = nd.CachedOp(mx.sym.var("a") + 1, [("static_alloc", True)]), nd.zeros(1)
    assert function(nd.ones(1), out=out) is out
    assert items(out) == [2]
    with pytest.raises(MXNetError, match="has 1 inputs, but got 2"):
        function(out, out)
    with pytest.raises(MXNetError, match="unknown flags"):
        nd.CachedOp(mx.sym.var("a") + 1, [("fast", True)])


def test_dropout_draws_only_when_training():
    function = nd.CachedOp(mx.sym.Dropout(mx.sym.var("a")))
    assert set(items(jax.jit(function)(nd.ones(64)))) == {1}
    with autograd.train_mode():
        first, second = (items(function(nd.ones(64))) for _ in range(2))
    assert set(first) == {0, 2}
    assert first != second


def test_moving_statistics_change_in_the_backward_pass():
    function, mean = nd.CachedOp(mx.sym.BatchNorm(mx.sym.var("a"))), nd.zeros(1)
    with autograd.record():
        y = function(variable([[1], [5]]), nd.ones(1), nd.zeros(1), mean, nd.ones(1))
    assert items(mean) == [0]
    y.backward()
    np.testing.assert_allclose(mean.asnumpy(), [0.3], rtol=1e-6)
