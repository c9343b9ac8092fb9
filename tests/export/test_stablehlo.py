import re
import sys

import jax
import numpy as np
import pytest

import mxjax
import mxjax as mx
from mxjax.export import save, to_stablehlo
from tests.seeded import model_of, random_array

DATA = mx.sym.var("data")


def reloaded(exported):
    return jax.export.deserialize(exported.serialize())


def assert_predicts_alike(exported, model, *arrays):
    for got, wanted in zip(reloaded(exported).call(*arrays), model(*arrays), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def every_convolution():
    net = mx.sym.Convolution(DATA, kernel=(1, 1), num_filter=8)
    net = mx.sym.Convolution(net, kernel=(3, 3), num_filter=8, num_group=8, pad=(1, 1))
    net = mx.sym.Pooling(net, kernel=(2, 2), stride=(2, 2), pool_type="max")
    net = mx.sym.Convolution(net, kernel=(3, 3), num_filter=4, num_group=2, pad=(1, 1))
    net = mx.sym.Deconvolution(net, kernel=(2, 2), stride=(2, 2), num_filter=2)
    return model_of(mx.sym.Pooling(net, kernel=(2, 2), pool_type="avg"), data=(1, 3, 4, 4))


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_accelerators_get_plain_convolutions_and_no_callbacks(every_convolution, platform):
    program = to_stablehlo(every_convolution, {"data": (2, 3, 4, 4)}, platforms=platform, fixed=True)
    text = re.sub("#loc.* = .*", "", program.mlir_module())  # less the names of Python functions
    assert re.findall(r"stablehlo\.convolution.*feature_group_count = (\d+)", text) == ["1", "8", "2", "1"]
    assert text.count("stablehlo.reduce_window") == 2
    assert not re.search("callback|custom_call|stablehlo.(dot_general|while|send|outfeed)", text)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_accelerators_train_with_plain_convolutions_too(every_convolution, platform):
    def loss(params, data):
        return (every_convolution.apply(params, {}, {"data": data}, training=True)[0][0] ** 2).sum()

    gradient = jax.jit(jax.grad(loss, (0, 1))).trace(every_convolution.params, random_array(2, 3, 4, 4))
    text = gradient.lower(lowering_platforms=(platform,)).as_text()
    assert text.count("stablehlo.convolution") == 12  # forward, by data and by weight
    assert "stablehlo.select_and_scatter" in text
    assert not re.search("callback|custom_call|stablehlo.(dot_general|while)", text)


def test_every_kind_of_convolution_takes_any_batch(every_convolution):
    exported = to_stablehlo(every_convolution, {"data": (1, 3, 4, 4)})
    assert (exported.platforms, str(exported.out_avals[0].shape)) == (("cpu", "cuda", "tpu"), "(N, 2, 3, 3)")
    assert_predicts_alike(exported, every_convolution, random_array(3, 3, 4, 4))


def test_named_axes_are_free_and_tokens_may_be_integers():
    embedded = mx.sym.Embedding(DATA, input_dim=7, output_dim=3)
    state = mx.sym.zeros((1, 0, 4))
    model = model_of(mx.sym.RNN(embedded, state=state, mode="gru", state_size=4, num_layers=1), data=(5, 2))
    exported = to_stablehlo(model, {"data": ("T", "N")}, dtypes={"data": np.int32}, platforms="cpu")
    assert str(exported.out_avals[0].shape) == "(T, N, 4)"
    assert_predicts_alike(exported, model, np.arange(6, dtype="int32").reshape(2, 3))


def test_slices_and_group_norm_leave_the_batch_free():
    model = model_of(mx.sym.GroupNorm(mx.sym.slice(DATA, (None, 1), (None, 5)), num_groups=2), data=(1, 6, 2))
    assert_predicts_alike(to_stablehlo(model, {"data": ("N", 6, 2)}), model, random_array(3, 6, 2))


@pytest.mark.parametrize("net", [mx.sym.reshape(DATA, (2, 3), name="pinned"), mx.sym.squeeze(DATA)])
def test_a_graph_that_pins_the_batch_is_exported_at_the_given_size(net):
    with pytest.warns(UserWarning, match="batch size cannot be free.*(pinned|rank of squeeze)"):
        exported = to_stablehlo(model_of(net, data=(1, 6)), {"data": (1, 6)})
    assert exported.in_avals[0].shape == (1, 6)


def test_a_named_axis_that_cannot_be_free_is_refused():
    with pytest.raises(mx.MXNetError, match=r"cannot leave N free; give a number.*pinned"):
        to_stablehlo(model_of(mx.sym.reshape(DATA, (2, 3), name="pinned"), data=(1, 6)), {"data": ("N", 6)})


def test_a_sampler_takes_a_key_last():
    model = model_of(DATA * mx.sym.random.normal_like(DATA), data=(1, 2))
    key, data = jax.random.key(1), random_array(3, 2)
    (got,) = reloaded(to_stablehlo(model, {"data": (1, 2)})).call(data, key)
    np.testing.assert_allclose(got, model.apply({}, {}, {"data": data}, key=key)[0][0], rtol=1e-6)


def test_float64_stays_exact():
    exported = to_stablehlo(model_of(mx.sym.cast(DATA, "float64") / 3, data=(1,)), {"data": (1,)})
    with jax.enable_x64(True):
        assert exported.call(np.ones(1, "float32"))[0].item() == 1 / 3


def test_a_host_step_is_named():
    model = mx.Model(mx.sym.contrib.boolean_mask(DATA, mx.sym.var("mask"), name="keep").handle, {})
    with pytest.raises(mx.MXNetError, match=r"keep \(_contrib_boolean_mask\) runs in Python"):
        to_stablehlo(model, {"data": (2, 3), "mask": (2,)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(shapes=None), r"give the shape of input 'data': the model says only \(\?, 3, \?, \?\)"),
        (dict(shapes={"date": (1, 3, 4, 4)}), "did you mean data"),
        (dict(shapes={"data": (1, 5, 4, 4)}), r"input 'data' has shape \(1, 5, 4, 4\)"),
        (dict(shapes={"data": (0, 3, 4, 4)}), "positive lengths"),
        (dict(shapes={"data": ("N", 3, 4, 4)}, fixed=True), "in numbers"),
        (dict(shapes={"data": (1, "C", 4, 4)}), "cannot leave C free.*node 'convolution"),
        (dict(platforms=["gpu"]), "the platforms are cpu, cuda"),
        (dict(dtypes={"data": "float"}), "dtype float is not one of"),
    ],
)
def test_bad_arguments_are_named(every_convolution, arguments, message):
    with pytest.raises(mx.MXNetError, match=message):
        to_stablehlo(every_convolution, **{"shapes": {"data": (1, 3, 4, 4)}, **arguments})


def test_the_missing_extra_is_named(monkeypatch, tmp_path):
    exported = to_stablehlo(model_of(-DATA, data=(1,)), {"data": (1,)})
    monkeypatch.setitem(sys.modules, "flatbuffers", None)
    with pytest.raises(mx.MXNetError, match=r"pip install .*\[export\]"):
        save(exported, tmp_path / "model.jaxexport")


def test_save_refuses_a_model(tmp_path):
    with pytest.raises(mxjax.MXNetError, match="to_stablehlo, not Model"):
        mxjax.export.save(mxjax.load(mxjax.demo.PREFIX), tmp_path / "x")
