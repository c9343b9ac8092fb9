"""Eager calls, hybridized blocks and executors agree with MXNet on writes, statistics and effects."""

import jax
import numpy as np
import pytest

import mxjax as mx
from mxjax import autograd, nd, sym
from mxjax.base import MXNetError
from mxjax.gluon import nn

pytestmark = pytest.mark.usefixtures("back_end")
both_ways = pytest.mark.parametrize("hybridize", [False, True])


class Composed(mx.gluon.HybridBlock):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.HybridSequential()
        self.layers.add(*layers)
        self.initialize(mx.init.One())

    def hybrid_forward(self, F, *inputs):
        return self.function(F, *self.layers, *inputs)


@both_ways
def test_backward_sees_a_new_weight_but_the_old_intermediate_values(hybridize):
    dense = nn.Dense(1, in_units=1, use_bias=False)
    net, x = Composed(lambda F, dense, x: F.square(dense(x)), dense), nd.array([[3]])
    net.hybridize(hybridize)
    x.attach_grad()
    with autograd.record():
        y = net(x)
    dense.weight.data()[:] = 5
    y.backward()
    assert (x.grad.asscalar(), dense.weight.grad().asscalar()) == (2 * 3 * 5, 2 * 3 * 3)


def test_an_executor_sees_a_write_between_forward_and_backward():
    executor = (sym.var("a") * sym.var("b")).simple_bind(mx.cpu(), a=(1,))
    executor.forward(True, a=nd.array([2]), b=nd.array([3]))
    executor.arg_dict["b"][:] = 5
    executor.backward(nd.ones(1))
    assert [x.asscalar() for x in executor.grad_arrays] == [5, 2]


@both_ways
def test_a_gradient_that_reads_the_output_does_not_see_a_write(hybridize):
    net, x = Composed(lambda F, x: F.exp(x) + F.square(x)), nd.zeros(1)
    net.hybridize(hybridize)
    x.attach_grad()
    with autograd.record():
        y = net(x)
    x[:] = 4
    y.backward()
    assert x.grad.asscalar() == 1 + 8


@both_ways
@pytest.mark.parametrize(
    ("combine", "first_has_gradient", "last"),
    [(lambda a, b: a - b, False, 10), (lambda a, b: b - a, False, 100), (lambda a, b: a - b, True, 100)],
)
def test_a_shared_batch_norm_moves_its_statistics_in_mxnets_order(
    hybridize, combine, first_has_gradient, last
):
    norm = nn.BatchNorm(in_channels=1, momentum=0.5)
    net = Composed(lambda F, norm, a, b: combine(norm(a), norm(b)), norm)
    net.hybridize(hybridize)
    a, b = nd.array([[9], [11]]), nd.array([[99], [101]])
    if first_has_gradient:
        a.attach_grad()
    with autograd.record():
        y = net(a, b)
    assert norm.running_mean.data().asscalar() == 0
    y.backward()
    assert norm.running_mean.data().asscalar() == last / 2 + (110 - last) / 4


@both_ways
@pytest.mark.parametrize(("data_has_gradient", "mean"), [(False, 0), (True, 0.5)])
def test_a_frozen_batch_norm_moves_only_if_a_gradient_passes_through(hybridize, data_has_gradient, mean):
    norm, x = nn.BatchNorm(in_channels=1), nd.array([[4], [6]])
    net = Composed(lambda F, norm, head, x: head(norm(x)), norm, nn.Dense(1, in_units=1))
    norm.collect_params().setattr("grad_req", "null")
    net.hybridize(hybridize)
    if data_has_gradient:
        x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward()
    assert norm.running_mean.data().asscalar() == pytest.approx(mean)


def test_a_module_leaves_the_statistics_of_a_fixed_batch_norm():
    net = sym.BatchNorm(sym.var("data"), fix_gamma=False, name="norm")
    net = sym.SoftmaxOutput(sym.FullyConnected(net, num_hidden=2), name="softmax")
    module = mx.mod.Module(net, fixed_param_names=["norm_gamma", "norm_beta"])
    module.fit(mx.io.NDArrayIter(np.array([[4.0, 1], [6, 3]]), np.array([0, 1]), 2), num_epoch=1)
    assert module.get_params()[1]["norm_moving_mean"].asnumpy().tolist() == [0, 0]


def test_a_custom_forward_before_a_dropout_runs_once():
    calls = []

    class Counted(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            calls.append(is_train)

    @mx.operator.register("counted")
    class CountedProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Counted()

    net, x = Composed(lambda F, x: F.Dropout(F.Custom(x, op_type="counted"))), nd.ones(2)
    net.hybridize()
    x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward()
    assert calls == [True]


def test_predicting_through_dropout_leaves_the_seed_alone():
    def next_draw(action):
        mx.random.seed(1)
        action()
        return nd.random.uniform().asscalar()

    executor = sym.Dropout(sym.var("a")).bind(mx.cpu(), [nd.ones(2)])
    assert next_draw(executor.forward) == next_draw(lambda: None) != next_draw(lambda: executor.forward(True))


def test_a_loss_that_no_head_gradient_reaches_still_gives_its_gradient():
    executor = sym.BlockGrad(sym.MakeLoss(sym.var("a") * 3)).simple_bind(mx.cpu(), a=(2,))
    executor.forward(True)
    executor.backward()
    assert executor.grad_arrays[0].asnumpy().tolist() == [3, 3]


def test_zeros_pass_through_a_blocks_unused_output():
    net, x = Composed(lambda F, x: (x * 2, F.sqrt(x))), nd.array([0, 4])
    net.hybridize()
    x.attach_grad()
    with autograd.record():
        y, _ = net(x)
    y.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), [np.nan, 2])


def test_only_an_output_that_passes_a_gradient_needs_a_head_gradient():
    a = sym.var("a")
    executor = sym.Group([sym.MakeLoss(a), sym.argmax(a, axis=0) * 2, a > 0]).simple_bind(mx.cpu(), a=(2,))
    executor.backward()
    assert executor.grad_arrays[0].asnumpy().tolist() == [1, 1]
    with pytest.raises(MXNetError, match="needs a head gradient"):
        sym.Group([sym.MakeLoss(a), a * 0]).simple_bind(mx.cpu(), a=(2,)).backward()


def aligned(shape):
    """An array that XLA would share, and not copy."""
    room = np.zeros(np.prod(shape) + 16, "float32")
    return room[-room.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


def identity_model(tmp_path):
    sym.identity(sym.var("data")).save(str(tmp_path / "net-symbol.json"))
    return mx.load(tmp_path / "net-symbol.json", {})


def assigned(x, key):
    array = nd.zeros(x.shape)
    array[key] = x[key]
    return array


@pytest.mark.parametrize(
    "read",
    [
        lambda x, model: model(x)[0],
        lambda x, model: model.apply({}, {}, {"data": x})[0][0],
        lambda x, model: mx.ops.identity(x),
        lambda x, model: mx.ops.reshape(x, shape=(-1,)),
        lambda x, model: nd.array(x),
        lambda x, model: assigned(x, slice(None)),
        lambda x, model: assigned(x, (slice(None), slice(1, None))),
        lambda x, model: sym.var("a").simple_bind(mx.cpu(), a=x.shape).forward(a=x)[0],
    ],
)
def test_no_call_reads_a_numpy_array_after_it_has_returned(read, tmp_path):
    buffer = aligned((256, 512))
    result = read(buffer, identity_model(tmp_path))
    buffer[:] = 1
    assert not np.asarray(jax.block_until_ready(result)).any()


def test_a_write_through_a_view_goes_into_the_arrays_own_memory():
    whole = nd.zeros(4096 * 16)
    view, addresses, kept = whole.reshape((4096, 16)), set(), []
    for row in range(5):
        view[row] = row
        view[row, ::2] += 1
        kept.append(view[row].copy())
        addresses.add(np.asarray(whole.handle.borrow()).ctypes.data)
    assert len(addresses) == 1
    assert [x[:2].asnumpy().tolist() for x in kept] == [[row + 1, row] for row in range(5)]


def test_a_fractional_scalar_on_integers_is_truncated_before_it_is_rounded():
    assert (nd.ones(1, dtype="int32") * (0.29 * 100)).asscalar() == 28


@both_ways
def test_backward_keeps_the_shape_mode_of_its_forward_pass(hybridize):
    net = Composed(lambda F, x: F.sum(F.tile(x, (0,))) + F.sum(x))
    net.hybridize(hybridize)
    x = nd.ones(3)
    x.attach_grad()
    with mx.np_shape(True), autograd.record():
        y = net(x)
    x[0] = 2
    y.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), 1)


@both_ways
def test_a_loss_head_sees_a_write_to_its_label_but_not_to_its_data(hybridize):
    net, x, label = Composed(lambda F, *inputs: F.SoftmaxOutput(*inputs)), nd.zeros((1, 2)), nd.zeros(1)
    net.hybridize(hybridize)
    x.attach_grad()
    with autograd.record():
        y = net(x, label)
    x[0, 0], label[:] = 9, 1
    y.backward()
    assert x.grad.asnumpy().tolist() == [[0.5, -0.5]]
