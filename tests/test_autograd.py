import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, autograd, nd
from tests.ndarray.arrays import items, variable


def gradient_of(function, x, head=None):
    with autograd.record():
        y = function(x)
    y.backward(head)
    return items(x.grad)


def test_scopes_set_and_restore_both_modes():
    def modes():
        return autograd.is_recording(), autograd.is_training()

    with autograd.record():
        assert modes() == (True, True)
        with autograd.pause():
            assert modes() == (False, False)
        with autograd.predict_mode():
            assert modes() == (True, False)
        assert modes() == (True, True)
    assert modes() == (False, False)


@pytest.mark.parametrize(("request_", "expected"), [("write", 7), ("add", 14)])
def test_grad_req_writes_or_adds(request_, expected):
    x = variable([3], grad_req=request_)
    gradient_of(lambda x: x * x + x, x)
    assert gradient_of(lambda x: x * x + x, x) == [expected]


def test_backward_needs_a_recorded_head_and_a_variable():
    with pytest.raises(MXNetError, match="not on the tape"):
        (variable([3]) * 2).backward()
    with pytest.raises(MXNetError, match="needs a gradient"):
        gradient_of(nd.sin, variable([3], grad_req="null"))


def test_head_gradients_weight_the_heads_and_must_fit():
    x = variable([1, 2])
    with autograd.record():
        heads = nd.split(x, 2, axis=0)
    with pytest.raises(MXNetError, match=r"its gradient is float32\[2\]"):
        autograd.backward(heads, [None, nd.ones(2)])
    autograd.backward(heads, [None, nd.array([5])])
    assert items(x.grad) == [1, 5]


def test_a_second_backward_needs_retain_graph():
    x = variable([3], grad_req="add")
    with autograd.record():
        y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert items(x.grad) == [12]
    with pytest.raises(MXNetError, match="retain_graph"):
        y.backward()


def test_mark_variables_writes_into_the_callers_arrays():
    x, gradients = nd.array([3]), nd.zeros((2, 1))
    autograd.mark_variables([x], [gradients[1]])
    gradient_of(lambda x: x * x, x)
    assert items(gradients) == [[0], [6]]


def test_detach_and_attach_grad_cut_the_graph():
    x = variable([3])
    assert gradient_of(lambda x: x * x.detach(), x) == [3]
    with autograd.record():
        middle = x * 2
        middle.attach_grad()
        y = middle * 5
    y.backward()
    assert (items(middle.grad), items(x.grad)) == ([5], [3])


def test_backward_sees_a_later_write_to_an_input():
    x = variable([3])
    with autograd.record():
        y = x * x
    x[:] = 10
    y.backward()
    assert items(x.grad) == [20]


@pytest.mark.parametrize(
    "write",
    [
        lambda x, z: x.__iadd__(1),
        lambda x, z: (x * 2).__setitem__(0, 1),
        lambda x, z: nd.relu(z, out=x),
        lambda x, z: z.__iadd__(x),
        lambda x, z: z.__setitem__(0, x[0]),
        lambda x, z: (z * x, z.__iadd__(1)),
    ],
)
def test_a_write_that_would_spoil_a_gradient_raises(write):
    x, z = variable([1, 2]), nd.zeros(2)
    with autograd.record(), pytest.raises(MXNetError, match="Inplace operations"):
        write(x, z)
    assert (items(x), items(z)) == ([1, 2], [0, 0])


def test_replacing_all_of_an_outside_array_is_recorded():
    def through_buffers(x):
        first, second = nd.zeros((2, 2)), nd.zeros((2, 2))
        first += 1
        first[:] = x
        return nd.square(first, out=second)

    assert gradient_of(through_buffers, variable([1, 2])) == [4, 8]


def test_gradients_cross_contexts_and_dtypes():
    x = variable([3])
    assert gradient_of(lambda x: x.as_in_context(mx.cpu(1)).astype("float64") * 2, x) == [2]
    assert x.grad.asjax().devices() == {mx.cpu(0).jax_device}
    assert gradient_of(lambda x: x * 0.1, variable([1], "float64")) == [0.1]


def test_integer_arrays_get_gradients():
    assert gradient_of(lambda x: x * x * 3, variable([1, 2], "int32")) == [6, 12]
    assert gradient_of(lambda x: x.astype("int32") * 3, variable([1.5])) == [3]
    assert gradient_of(lambda i: nd.take(nd.ones(3), i), variable([1], "int32")) == [0]


@pytest.mark.parametrize("stop", [nd.BlockGrad, lambda x: x > 0])
def test_a_stopped_gradient_is_zero_even_behind_an_infinite_slope(stop):
    x = variable([0])
    x.grad[:] = 5
    assert gradient_of(lambda x: stop(x.sqrt()), x) == [0]


def test_dropout_uses_one_mask_in_both_directions():
    x = variable(np.ones(64))
    with autograd.record():
        y = nd.Dropout(x)
    y.backward()
    assert items(x.grad) == items(y)


def test_moving_statistics_change_in_each_backward_pass():
    x, mean, variance = variable([[1], [5]]), nd.zeros(1), nd.ones(1)
    with autograd.record():
        y = nd.BatchNorm(x, nd.ones(1), nd.zeros(1), mean, variance)
    for expected in [(0, 1), (0.3, 1.3), (0.57, 1.57)]:
        np.testing.assert_allclose([mean.asscalar(), variance.asscalar()], expected, rtol=1e-6)
        y.backward(retain_graph=True)


def test_grad_returns_gradients_and_leaves_the_attached_ones():
    x, unused = variable([3]), variable([1])
    with autograd.record():
        y = x * x
    with pytest.raises(MXNetError, match="do not depend on variable 1"):
        autograd.grad(y, [x, unused])
    assert [items(g) for g in autograd.grad(y, x)] == [[6]]
    assert items(x.grad) == [0]


def test_create_graph_gives_any_order():
    x, derivatives = variable([[0, 2]]), []
    with autograd.record():
        y = x.reshape(-1)[1].copy() ** 3 * x[0, 1]
    for _ in range(5):
        (y,) = autograd.grad(y, x, create_graph=True)
        derivatives.append(items(y)[0][1])
    assert derivatives == [32, 48, 48, 24, 0]


class Tripled(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x, x * x

    def backward(self, first, second):
        return 3 * first + second * self.saved_tensors[0]


def test_function_uses_its_own_gradient_with_zeros_for_unused_outputs():
    assert gradient_of(lambda x: Tripled()(x)[0], variable([5])) == [3]
    assert gradient_of(lambda x: nd.add(*Tripled()(x)), variable([5])) == [8]


def test_function_serves_one_call_and_one_order():
    function, x = Tripled(), variable([5])
    with autograd.record():
        (first,) = autograd.grad(function(x)[1], x, create_graph=True)
    with pytest.raises(MXNetError, match="differentiated again"):
        first.backward()
    with pytest.raises(MXNetError, match="new instance"):
        function(x)


@pytest.mark.parametrize("go_backward", [True, False])
def test_a_long_tape_runs_and_is_freed_without_recursion(go_backward):
    x = variable([1])
    with autograd.record():
        y = x * 1
        first_value = weakref.ref(y.asjax())
        for _ in range(20_000):
            y = y + 1
    if go_backward:
        y.backward()
    else:
        del y
    assert first_value() is None
    assert items(x.grad) == [go_backward]


def test_four_threads_record_at_once():
    barrier = threading.Barrier(4, timeout=60)

    def work(number):
        x = variable([number])
        assert not autograd.is_recording()
        with autograd.record(train_mode=number % 2):
            barrier.wait()
            y = sum(x * x for _ in range(50))
            training = autograd.is_training()
        y.backward()
        return items(x.grad), training

    with autograd.record(), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [([100 * n], n % 2) for n in range(4)]


def test_get_symbol_gives_the_recorded_computation():
    x, constant = variable([[1, 2], [3, 4]]), nd.array([10, 20])
    with autograd.record():
        y = nd.concat(x[1] * 2 + constant, x[::-1, 0].copy(), dim=0)
    symbol = autograd.get_symbol(y)
    assert symbol.list_arguments() == ["var0", "null0"]
    assert items(mx.sym.load_json(symbol.tojson()).eval(var0=x, null0=constant)[0]) == [16, 28, 3, 1]


def test_a_head_gradient_of_another_dtype_is_cast():
    data, head = mx.nd.ones(2, dtype="float16"), mx.nd.array([1, 2])
    data.attach_grad()
    with mx.autograd.record():
        result = data * 2
    result.backward(head)
    column = mx.nd.zeros((2, 1), dtype="float16")
    executor = (mx.sym.var("a") * 2).bind(mx.cpu(), [data], [column])
    executor.forward(is_train=True)
    executor.backward(head)
    assert (data.grad.asnumpy().tolist(), column.asnumpy().tolist()) == ([2, 4], [[2], [4]])
