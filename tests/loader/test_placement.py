"""A model runs where its weights are. Here JAX has four CPU devices."""

import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import mxjax as mx
from mxjax import MXNetError, nd, sym

X = np.arange(6, dtype="float32").reshape(2, 3)
NET = sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc")
WEIGHTS = {"fc_weight": X, "fc_bias": np.ones(2, "float32")}


def where(tree):
    return {device.id for leaf in jax.tree.leaves(tree) for device in leaf.devices()}


@pytest.mark.parametrize("device", [None, 1])
def test_inputs_move_to_the_weights(device, back_end):
    model = mx.load(NET, WEIGHTS, device=device and mx.cpu(device))
    for data in (X, nd.array(X, mx.cpu(2)), jax.device_put(X, jax.devices()[3])):
        for outputs in (model(data), model.apply(model.params, model.state, {"data": data})[0]):
            assert where(outputs) == where(model) == {model.device.id} == {device or 0}
            np.testing.assert_array_equal(outputs[0], X @ X.T + 1)


def test_a_batch_in_main_memory_does_not_pull_a_gradient_to_it():
    model, data = mx.load(NET, WEIGHTS), nd.array(X, mx.cpu(2))
    assert where(jax.grad(lambda p: model.apply(p, {}, {"data": data})[0][0].sum())(model.params)) == {0}


def test_weights_that_were_made_under_another_default_device_stay_there():
    with jax.default_device(jax.devices()[2]):
        model = mx.load(NET, WEIGHTS)
    assert where(model(X)) == {2}


def test_models_made_from_a_model_stay_on_its_device():
    model, elsewhere = mx.load(NET, WEIGHTS).to("cpu(1)"), jax.device_put(WEIGHTS, jax.devices()[2])
    for derived in (
        model.replace(params=WEIGHTS),
        model.replace(params={"fc_bias": elsewhere["fc_bias"]}),
        model.replace(params={name: nd.array(x) for name, x in WEIGHTS.items()}),
        model.replace_layers("fc", lambda x, weight, bias, gain: x * gain, {"gain": 2.0}),
        model.with_head(lambda x: sym.FullyConnected(x, num_hidden=1), jax.random.key(0), {"data": X.shape}),
        mx.amp.convert(model, "float16", cast_weights=True),
    ):
        assert where(derived) == where(derived(X)) == {1}
    assert where(model.replace(params=elsewhere)(X)) == {2}


def test_ndarrays_on_the_cpu_choose_no_device():
    assert where(mx.load(NET, {name: nd.array(x, mx.cpu(2)) for name, x in WEIGHTS.items()})) == {0}


def test_a_batch_on_one_device_joins_weights_on_several():
    whole = NamedSharding(jax.make_mesh((4,), ("batch",), (AxisType.Auto,)), PartitionSpec())
    model = mx.load(NET, WEIGHTS, device=whole)
    assert (model.device, where(model(nd.array(X)))) == (whole, {0, 1, 2, 3})


@pytest.mark.parametrize(
    ("device", "message"), [("cpu(9)", "finds 4"), ("tpu", r"no tpu\(0\)"), (1, "must be")]
)
def test_a_missing_device_is_named(device, message):
    with pytest.raises(MXNetError, match=message):
        mx.load(NET, WEIGHTS, device=device)
