import jax
import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, sym
from mxjax.loader import initializers
from tests import initializer_scenarios
from tests.compat import scenario
from tests.optax import recipes

KEY, SHAPES = jax.random.key(0), {"data": (1, 1, 8, 8)}


def test_names_decide_the_values_and_the_key_decides_the_draws():
    model = mxjax.initialize(recipes.network(mxjax), KEY, SHAPES)
    assert (model.input_names, model.label_names) == (("data",), ("softmax_label",))
    filled = {"bn1_gamma": 1, "bn1_beta": 0, "fc_bias": 0, "bn2_moving_mean": 0, "bn2_moving_var": 1}
    assert {name: np.unique((model.params | model.state)[name]).item() for name in filled} == filled
    weight = model.params["conv2_weight"]
    assert weight.shape == (4, 4, 3, 3)
    assert 0.95 < np.abs(weight).max() / np.sqrt(3 / 36) <= 1
    same, other = (mxjax.initialize(model.graph, key, SHAPES) for key in (KEY, jax.random.key(1)))
    np.testing.assert_array_equal(same.params["conv2_weight"], weight)
    assert (other.params["conv2_weight"] != weight).all()


def test_given_weights_come_before_attributes_and_those_before_names():
    bias = sym.var("fc_bias", init='["constant", {"value": 2}]')
    net = sym.LeakyReLU(
        sym.FullyConnected(sym.var("data"), bias=bias, num_hidden=1, name="fc"), act_type="prelu"
    )
    model = mxjax.initialize(net, KEY, {"data": (1, 2)}, initializer=jax.nn.initializers.ones)
    assert model(np.array([[-5, -5]]))[0] == -2
    model = mxjax.initialize(net, KEY, {"data": (1, 2)}, initializer="ones", weights={"fc_bias": [14]})
    assert model(np.array([[-5, -5]]))[0] == 4


def test_a_symbol_file_can_be_initialized():
    fresh, trained = mxjax.initialize(mxjax.demo.PREFIX, KEY, SHAPES), mxjax.load(mxjax.demo.PREFIX)
    assert jax.tree.map(np.shape, fresh.params) == jax.tree.map(np.shape, trained.params)


def test_the_fixed_patterns_are_mxnets():
    recorded = scenario.recorded(initializer_scenarios)
    np.testing.assert_allclose(initializers.resolve("bilinear")(KEY, (1, 1, 3, 4)), recorded["bilinear"])
    flat = initializers.resolve(mxjax.init.FusedRNN("one", 2, 2, "lstm", True, 5.0))(KEY, (240,))
    np.testing.assert_array_equal(flat, recorded["fused_rnn"])


def test_a_fused_rnn_is_initialized_matrix_by_matrix():
    net = sym.RNN(
        sym.var("data"), state=sym.zeros((1, 1, 2)), state_size=2, num_layers=1, mode="gru", name="rnn"
    )
    flat = mxjax.initialize(net, KEY, {"data": (5, 1, 3)}, initializer="ones").params["rnn_parameters"]
    np.testing.assert_array_equal(flat, [1] * 30 + [0] * 12)


def test_orthogonal_rows_have_the_scale_as_their_length():
    matrix = initializers.resolve(mxjax.init.Orthogonal(2))(KEY, (2, 2, 2)).reshape(2, 4)
    np.testing.assert_allclose(matrix @ matrix.T, 4 * np.eye(2), atol=1e-5)


@pytest.mark.parametrize(
    ("shapes", "initializer", "message"),
    [
        ({"dat": (1, 2)}, "xavier", "no variable called 'dat'; did you mean data"),
        ({}, "xavier", "'data'.*add it to input_shapes"),
        ({"data": (1, 2)}, "xaver", "did you mean xavier"),
        ({"data": (1, 2)}, '["xavier", {"gain": 1}]', "unexpected keyword argument 'gain'"),
    ],
)
def test_mistakes_are_named(shapes, initializer, message):
    with pytest.raises(MXNetError, match=message):
        mxjax.initialize(
            sym.FullyConnected(sym.var("data"), num_hidden=1), KEY, shapes, initializer=initializer
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mxjax.initialize(mxjax.demo.PREFIX, KEY, {"data": 8}), "must be a tuple, not int"),
        (lambda: mxjax.initialize(mxjax.demo.PREFIX, jax.numpy.array(0), SHAPES), "must be a JAX key"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(MXNetError, match=message):
        call()


@pytest.mark.parametrize(
    ("initializer", "from_seed", "from_key"),
    [
        (mxjax.init.Uniform(), 0.0476924, 0.0510406),
        (mxjax.init.Normal(2), 2.4794142, 2.2022204),
        (mxjax.init.Xavier(), 0.3731741, 0.3993726),
        (mxjax.init.MSRAPrelu(), 0.5378605, 0.4777287),
        (mxjax.init.Orthogonal(), 0.7726725, 0.5872616),
    ],
)
def test_a_seed_or_a_key_gives_the_numbers_of_the_first_release(initializer, from_seed, from_key):
    shape = (3, 2, 2, 2)
    mxjax.random.seed(3)
    initializer._init_weight("x", array := mxjax.nd.zeros(shape))
    net = sym.var("data") + sym.var("x", init=initializer)
    keyed = mxjax.initialize(net, jax.random.key(1), {"data": shape}).params["x"]
    found = array.asnumpy().flat[0], abs(keyed.ravel()[0])  # the sign of a singular vector is LAPACK's choice
    np.testing.assert_allclose(found, [from_seed, from_key], rtol=1e-5)
