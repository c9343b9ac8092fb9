import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mxjax as mx
from mxjax import MXNetError, gluon, sym

IMAGES, KEY, SHAPES = mx.demo.samples().data[:2], jax.random.key(0), {"data": (1, 1, 8, 8)}
X = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture(scope="module")
def model():
    return mx.load(mx.demo.PREFIX)


def test_patterns_select_outputs_layers_and_parameters(model):
    assert model.select("conv*", "relu1").output_names == ("conv1_output", "conv2_output", "relu1_output")
    assert mx.load(mx.demo.PREFIX, outputs="bn*_output").output_names == ("bn1_output", "bn2_output")
    assert [x.name for x in model.layers("*1", op="BatchNorm")] == ["bn1"]
    assert mx.amp.convert(model, "float16").layers("conv1")[0].weights == model.layers("conv1")[0].weights
    assert list(model.select_params("bn1_*")) == ["bn1_gamma", "bn1_beta"]
    for call in (model.select, model.layers, model.select_params, model.start_from):
        with pytest.raises(MXNetError, match=r"'cnv\*'"):
            call("cnv*")


def test_a_layer_knows_the_shape_of_weights_that_are_joined():
    joined = sym.concat(sym.var("query"), sym.var("key"), dim=0)
    net = sym.FullyConnected(sym.var("data"), joined, num_hidden=4, no_bias=True, name="both")
    (layer,) = mx.load(net, {"query": X, "key": X}).layers("both")
    assert (list(layer.weights), layer.shapes) == (["query", "key"], {"weight": (4, 3)})


def test_the_two_sides_of_a_cut_make_the_whole(model):
    rest = model.start_from("relu1")
    assert (rest.input_names, rest.label_names) == (("relu1_output",), ("softmax_label",))
    assert not {"conv1_weight", "bn1_moving_mean"} & {*rest.params, *rest.state}
    np.testing.assert_allclose(rest(*model.select("relu1")(IMAGES))[0], model(IMAGES)[0], atol=1e-6)
    with pytest.raises(MXNetError, match="would not depend on conv1_output"):
        model.start_from("conv1", "conv2")


def test_new_inputs_come_first_in_their_order_and_dtype():
    data = sym.var("data")
    whole = sym.cast(sym.cast(data, "int32", name="a") + 1, "float32") - sym.exp(data, name="b") * data
    rest = mx.load(whole).start_from("b", "a")
    assert rest.replace().input_names == ("b_output", "a_output", "data")
    assert rest([2], [7.5], [3])[0].tolist() == [2]


def test_a_function_takes_a_layers_place(model, back_end):
    (before,) = model.select("bn1")(IMAGES)
    changed = model.select("relu1").replace_layers("relu*", lambda x: jnp.tanh(x)[:, :2])
    np.testing.assert_allclose(changed(IMAGES)[0], np.tanh(before)[:, :2], atol=1e-5)


def test_a_function_has_weights_of_its_own_which_learn(tmp_path):
    model = mx.initialize(
        sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc"), KEY, {"data": X.shape}
    )

    def adapter(layer):
        rows, columns = layer.shapes["weight"]
        return {"a": np.ones((1, columns)), "b": np.zeros((rows, 1))}

    adapted = model.replace_layers("fc", lambda x, w, bias, a, b: x @ (w + b @ a).T + bias, adapter)
    assert adapted.params["fc_a"].dtype == "float32"
    np.testing.assert_allclose(adapted(X)[0], model(X)[0], rtol=1e-6)
    gradients = jax.grad(lambda p: adapted.replace(params=p)(X)[0].sum())(adapted.select_params("fc_[ab]"))
    assert gradients["fc_b"].tolist() == [[15], [15]]
    with pytest.raises(MXNetError, match="'fc' is a JAX function"):
        adapted.save(tmp_path / "adapted")
    assert not list(tmp_path.iterdir())


def test_a_function_gets_the_mode_and_a_key_and_leaves_statistics_alone():
    def noisy(x, *weights, key, training):
        return x + jax.random.uniform(key, x.shape) if training else x

    model = mx.initialize(sym.BatchNorm(sym.var("data"), name="bn"), KEY, {"data": X.shape})
    model = model.replace_layers("bn", noisy)
    np.testing.assert_array_equal(model(X)[0], X)
    (output,), state = model.apply(model.params, model.state, {"data": X}, training=True, key=KEY)
    assert 0 < (output - X).min() < (output - X).max() < 1
    assert state["bn_moving_var"].tolist() == [1, 1, 1]


def test_a_function_that_does_not_fit_is_named(model):
    with pytest.raises(MXNetError, match=r"'bn1'.*function\(data, gamma, beta, moving_mean, moving_var\)"):
        model.replace_layers("bn1", lambda x: x)
    with pytest.raises(MXNetError, match=r"'relu1'.*must return an array for each"):
        model.replace_layers("relu1", lambda x: (x, x))(IMAGES)
    with pytest.raises(MXNetError, match="'bn1_gamma' already"):
        model.replace_layers("bn1", lambda *inputs, gamma: inputs[0], {"gamma": 1.0})


def test_a_new_head_of_symbols_or_a_block(model):
    body, block = model.select("embedding"), gluon.nn.Dense(3, in_units=32, prefix="new_")
    block.initialize(mx.init.One())
    (features,) = body(IMAGES)
    of_symbols = body.with_head(lambda x: sym.FullyConnected(x, num_hidden=3, name="new"), KEY, SHAPES)
    for new in (of_symbols, body.with_head(block, KEY, SHAPES)):
        np.testing.assert_allclose(
            new(IMAGES)[0], features @ new.params["new_weight"].T, rtol=1e-5, atol=1e-5
        )
    assert (new.params["new_weight"] == 1).all()
    with pytest.raises(MXNetError, match="the model has conv1_weight"):
        body.with_head(lambda x: sym.FullyConnected(x, num_hidden=3, name="conv1"), KEY, SHAPES)


@pytest.mark.filterwarnings("error")
def test_initialize_leaves_an_old_heads_weights_out_but_warns_of_a_slip(model):
    net, weights = (
        sym.FullyConnected(model.select("embedding").symbol, num_hidden=3, name="new"),
        model.params,
    )
    new = mx.initialize(net, KEY, SHAPES, weights=weights | model.state)
    assert new.params["conv1_weight"] is weights["conv1_weight"]
    with pytest.warns(UserWarning, match="'new_wieght', and 'new_weight' gets a new value"):
        mx.initialize(net, KEY, SHAPES, weights=weights | {"new_wieght": np.ones((3, 32))})
    with pytest.raises(MXNetError, match="no variable called 'other'"):
        mx.initialize(net, KEY, SHAPES, weights={"other": np.ones(3)})


def test_arguments_of_the_wrong_kind_are_named(model):
    with pytest.raises(MXNetError, match="head gets a Symbol, not an array"):
        model.with_head(jax.nn.relu, KEY, SHAPES)
    with pytest.raises(MXNetError, match="must be a string, not 3"):
        model.replace_layers(3, jnp.abs)
