"""`mxjax.load` of a symbol or a block."""

import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, gluon, nd
from mxjax.gluon import nn

X = np.arange(12, dtype="float32").reshape(4, 3) / 10


def network(kind=nn.HybridSequential):
    net = kind(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(5, activation="tanh"), nn.BatchNorm(), nn.Dropout(0.5), nn.Dense(2))
    net.initialize()
    return net


def test_a_symbol_takes_a_dict_a_modules_pair_or_a_file():
    symbol, arguments, states = mx.model.load_checkpoint(mx.demo.PREFIX, 8)
    images, _, expected = mx.demo.samples()
    for params in (arguments | states, (arguments, states), f"{mx.demo.PREFIX}-0008.params"):
        model = mx.load(symbol, params)
        assert model.state.keys() == states.keys()
        np.testing.assert_allclose(model(images)[0], expected, atol=1e-5)
    arguments["conv1_weight"][:] = 0
    assert mx.load(symbol, (arguments, states), outputs="embedding")(images)[0].shape == (10, 32)
    with pytest.raises(MXNetError, match=r"mxjax\.initialize"):
        mx.load(symbol)


@pytest.mark.parametrize("kind", [nn.HybridSequential, nn.Sequential])
def test_a_block_gives_a_model_of_any_batch_size_that_keeps_its_weights(kind):
    net = network(kind)
    model, expected = mx.load(net, X[:1].astype("uint8")), net(nd.array(X)).asnumpy()
    net[0].weight.data()[:] = 0
    assert set(model.state) == {"net_batchnorm0_running_mean", "net_batchnorm0_running_var"}
    np.testing.assert_allclose(model(X)[0], expected, rtol=1e-5, atol=1e-7)


def test_a_block_with_a_graph_needs_no_example():
    net = network()
    with pytest.raises(MXNetError, match="give example inputs"):
        mx.load(net)
    net.hybridize()
    expected = net(nd.array(X)).asnumpy()
    data = mx.sym.var("pixels")
    imported = gluon.SymbolBlock(net(data), data, net.collect_params())
    for model in (mx.load(net), mx.load(imported), mx.load(imported, example_inputs=X)):
        np.testing.assert_allclose(model(X)[0], expected, rtol=1e-5, atol=1e-7)
    assert model.input_names == ("pixels",)


def test_nested_inputs_and_outputs_are_listed_in_order():
    layer, sequence = gluon.rnn.LSTM(2), nd.array(X.reshape(2, 2, 3))
    layer.initialize()
    states = [nd.ones((1, 2, 2)), nd.zeros((1, 2, 2))]
    output, last = layer(sequence, states)
    for found, expected in zip(
        mx.load(layer, (sequence, states))(sequence, *states), [output, *last], strict=True
    ):
        np.testing.assert_allclose(found, expected.asnumpy(), rtol=1e-5)
    np.testing.assert_allclose(mx.load(layer, sequence)(sequence)[0], layer(sequence).asnumpy(), rtol=1e-5)


def test_an_input_keeps_its_examples_dtype():
    model = mx.load(nn.HybridLambda(lambda F, x: x + x), nd.ones(1, dtype="int32"))
    assert model([2**24 + 1])[0].tolist() == [2**25 + 2]


def test_a_block_that_cannot_be_loaded_says_why():
    with pytest.raises(MXNetError, match=r"cannot be traced.*mxjax\.functional"):
        mx.load(nn.Lambda(lambda x: x.reshape(x.shape[::-1])), X)
    with pytest.raises(MXNetError, match="has no value; call the block's initialize"):
        mx.load(nn.Dense(2), X)
    net = nn.Dense(2, in_units=7)
    net.initialize()
    with pytest.raises(MXNetError, match=r"'data'.*\(4, 3\)"):
        mx.load(net, X)
