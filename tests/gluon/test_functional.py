"""Blocks as JAX functions. The reference is the same block on the tape."""

import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, autograd, gluon, nd
from mxjax.gluon import nn

X = np.sin(np.arange(12, dtype="float32")).reshape(4, 3)


class Rounded(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x.round()

    def backward(self, gradient):
        return gradient * self.saved_tensors[0]


class Unruly(gluon.Block):
    """It reads shapes, writes in place, uses a BatchNorm twice, and cuts and defines gradients."""

    def __init__(self):
        super().__init__(prefix="")
        self.dense, self.norm = nn.Dense(3, prefix="fc_"), nn.BatchNorm(prefix="bn_")
        self.total = self.params.get("total", shape=(3,), init="zeros", grad_req="null")

    def forward(self, x, scale):
        y = self.dense(x.reshape((x.shape[0], -1)))
        z = self.norm(self.norm(y) * y)
        with autograd.pause():
            cut = y.exp() + y.reshape((4, 3)) + y.copy()
            self.total.data()[:2] += y[0, :2]
        self.total.set_data(self.total.data() + y[1])
        mixed = z * cut + y.detach() * y + Rounded()(3 * y) + self.total.data() * y
        return {"mixed": mixed * scale, "rows": [y[1:3]]}


def built(block):
    mx.random.seed(0)
    block.initialize(mx.init.Normal(0.5))
    return block


def values(block):
    return {name: x.data().asnumpy() for name, x in block.collect_params().items()}


@pytest.mark.parametrize("hybridized", [False, True])
def test_outputs_gradients_and_state_are_those_of_the_tape(hybridized):
    net = built(Unruly())
    net.hybridize(hybridized)
    params, state, apply = mx.functional(net, (X, 2))
    before = values(net)

    def loss(params):
        outputs, new_state = apply(params, state, X, 2, training=True)
        return outputs["mixed"].sum() + outputs["rows"][0].sum(), new_state

    (value, new_state), gradients = jax.jit(jax.value_and_grad(loss, has_aux=True))(params)
    np.testing.assert_equal(values(net), before)
    with autograd.record():
        outputs = net(nd.array(X), 2)
        expected = outputs["mixed"].sum() + outputs["rows"][0].sum()
    expected.backward()
    assert set(state) == {"total", "bn_running_mean", "bn_running_var"}
    np.testing.assert_allclose([value, loss(params)[0]], expected.asscalar(), rtol=1e-5)
    for name, gradient in gradients.items():
        np.testing.assert_allclose(
            gradient, net.collect_params()[name].grad().asnumpy(), 1e-4, 1e-4, err_msg=name
        )
    for found in (new_state, loss(params)[1]):
        for name in state:
            np.testing.assert_allclose(found[name], values(net)[name], rtol=1e-5, err_msg=name)


def test_dropout_follows_the_mode_and_the_key():
    _, _, apply = mx.functional(nn.Dropout(0.5))
    np.testing.assert_array_equal(apply({}, {}, X)[0], X)
    first, same, other = (apply({}, {}, X, training=True, key=jax.random.key(i))[0] for i in (0, 0, 1))
    assert (first == same).all()
    assert (first != other).any()
    with pytest.raises(MXNetError, match="needs key="):
        apply({}, {}, X, training=True)


def test_another_thread_sees_the_blocks_own_weights():
    dense, seen = built(nn.Dense(2, in_units=3)), []

    def look(block, inputs):
        thread = threading.Thread(target=lambda: seen.append(dense.weight.data().asnumpy().any()))
        thread.start()
        thread.join()

    dense.register_forward_pre_hook(look)
    params, _, apply = mx.functional(dense)
    assert not apply(jax.tree.map(np.zeros_like, params), {}, X)[0].any()
    assert seen == [True]


def test_lowered_programs_name_blocks_and_nodes():
    net = built(nn.Dense(2, in_units=3, prefix="encoder_"))
    (params, _, apply), model = mx.functional(net), mx.load(net, X)
    assert "encoder/" in jax.jit(apply).lower(params, {}, X).as_text(debug_info=True)
    assert "encoder_fwd/" in jax.jit(lambda model: model(X)).lower(model).as_text(debug_info=True)


def test_mistakes_are_named():
    with pytest.raises(MXNetError, match="not known yet; give example_inputs"):
        mx.functional(built(nn.Dense(2)))
    params, state, apply = mx.functional(built(nn.Dense(2, prefix="fc_")), X)
    with pytest.raises(MXNetError, match="params lacks fc_bias"):
        apply({"fc_weight": params["fc_weight"]}, state, X)


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_layer_gives_jax_arrays_for_jax_arrays_unless_the_tape_records(hybridized):
    net = nn.Sequential()
    net.add(nn.Dense(2), nn.Lambda("tanh"))
    net, data = built(net), jnp.asarray(X)
    net.hybridize(hybridized)
    traced = jax.jit(net)(data)  # which initializes it
    with autograd.record():
        recorded = net(data)
    recorded.backward()
    assert net[0].weight.grad().asnumpy().all()
    for found in (traced, net(data)):
        assert isinstance(found, jax.Array)
        np.testing.assert_allclose(found, recorded.asnumpy(), rtol=1e-5)


def test_a_recurrent_layer_takes_nested_jax_arrays():
    layer, sequence, first = built(gluon.rnn.GRU(2)), X.reshape(2, 2, 3), np.ones((1, 2, 2), "float32")
    _, (last,) = layer(jnp.asarray(sequence), [jnp.asarray(first)])
    np.testing.assert_allclose(last, layer(nd.array(sequence), [nd.array(first)])[1][0].asnumpy(), rtol=1e-5)
    assert isinstance(layer(jnp.asarray(sequence)), jax.Array)


def test_a_loss_is_a_jax_function():
    loss, labels = gluon.loss.SoftmaxCELoss(), jnp.array([0, 1, 2, 0])
    gradient = jax.jit(jax.grad(lambda scores: loss(scores, labels).sum()))(X)
    np.testing.assert_allclose(gradient, jax.nn.softmax(X) - np.eye(3)[labels], atol=1e-6)
    loss.hybridize()
    assert isinstance(loss(nd.array(X), labels), nd.NDArray)


def test_a_forward_of_ones_own_gets_and_gives_ndarrays():
    assert built(Unruly())(jnp.asarray(X), 2)["mixed"].context == mx.cpu()


def test_apply_keeps_the_numpy_mode_of_its_block():
    with mx.np_shape(), mx.np_array():
        net = built(nn.HybridLambda(lambda F, x: F.np.sum(x) * 2))
        (params, state, apply), model = mx.functional(net), mx.load(net, X)
    for found in (apply(params, state, X)[0], model(X)[0]):
        np.testing.assert_allclose(found, 2 * X.sum(), rtol=1e-5, strict=True)


def test_a_loss_takes_numpy_arrays_beside_those_of_jax():
    loss, labels = gluon.loss.SoftmaxCELoss(), np.array([0, 1, 2, 0])
    gradient = jax.jit(jax.grad(lambda scores: loss(scores, labels).sum()))(X)
    np.testing.assert_allclose(gradient, jax.nn.softmax(X) - np.eye(3)[labels], atol=1e-6)
    assert gluon.loss.L1Loss()(np.ones((2, 3)), jnp.full((2, 3), 4.0)).tolist() == [3, 3]


def test_a_seed_is_no_key_and_a_class_no_block():
    net = built(nn.Dropout(0.5))
    with pytest.raises(MXNetError, match="key must be a JAX key"):
        mx.functional(net).apply({}, {}, X, training=True, key=0)
    with pytest.raises(MXNetError, match="key must be a JAX key"):
        mx.load(net, X).apply({}, {}, {"data": X}, training=True, key=0)
    with pytest.raises(MXNetError, match="not its class"):
        mx.load(nn.Dense, X)


def test_a_forward_of_ones_own_keeps_a_jax_array_beside_an_ndarray():
    class Masked(gluon.Block):
        def forward(self, x, mask):
            return x * nd.array(mask.at[0].set(0))

    assert Masked()(nd.ones(3), jnp.full(3, 2.0)).asnumpy().tolist() == [0, 2, 2]
