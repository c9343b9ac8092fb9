import jax
import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, amp, sym
from mxjax._core.graph.inference import infer_dtypes
from mxjax._core.graph.nodes import Entry


@pytest.fixture(scope="module")
def digits():
    return mxjax.load(mxjax.demo.PREFIX)


def dense(x, name="fc", units=1):
    return sym.FullyConnected(x, num_hidden=units, no_bias=True, flatten=False, name=name)


def ones_model(net, **shapes):
    return mxjax.initialize(net, jax.random.key(0), shapes, initializer="ones")


def dtypes_by_node(model):
    weights = {
        node: model.params[node.name].dtype.name
        for node in model.graph.variables
        if node.name in model.params
    }
    found = infer_dtypes(model.graph, weights, "float32")
    return {node.name: found[Entry(node)] for node in model.graph.nodes}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("bfloat16", 2e-2)])
def test_a_converted_model_is_close_to_mxnets_float32(digits, dtype, tolerance):
    half, samples = amp.convert(digits, dtype), mxjax.demo.samples()
    found = dtypes_by_node(half)
    assert {found[node.name] for node in half.graph.nodes if node.op in ("Convolution", "BatchNorm")} == {
        dtype
    }
    assert (half.input_names, half.label_names) == (digits.input_names, digits.label_names)
    assert {x.dtype.name for x in half.params.values()} == {"float32"}
    (output,) = half(samples.data)
    assert output.dtype == "float32"
    np.testing.assert_allclose(output, samples.mxnet_output, atol=tolerance)


def test_the_casts_and_output_names_survive_saving(tmp_path):
    amp.convert(ones_model(dense(sym.var("data")), data=(1, 1)), "bfloat16").save(tmp_path / "half")
    loaded = mxjax.load(tmp_path / "half")
    (output,) = loaded(np.array([[257.0]]))
    assert (loaded.output_names, output.dtype, output.item()) == (("fc_output",), "float32", 256)


def test_only_weights_that_are_read_narrow_are_cast(digits):
    half = amp.convert(digits, "float16", cast_weights=True)
    narrow = {name for name, x in (half.params | half.state).items() if x.dtype == "float16"}
    assert narrow == {name for name in digits.params if name.endswith(("weight", "bias"))}


def test_an_excluded_node_runs_in_float32():
    model = ones_model(dense(dense(sym.var("data"), "a"), "b") + 1, data=(1, 1))
    found = dtypes_by_node(amp.convert(model, "float16", exclude=["b"]))
    assert (found["a"], found["b"]) == ("float16", "float32")
    with pytest.raises(MXNetError, match="no node called 'c'"):
        amp.convert(model, "float16", exclude=["c"])
    with pytest.raises(MXNetError, match="float16 or bfloat16, not float32"):
        amp.convert(model, "float32")


def test_positions_and_lengths_that_bfloat16_cannot_hold_stay_exact():
    steps, length = dense(sym.var("data")), sym.var("length")  # 301 steps, of which only the last is not 0
    position = sym.argmax(steps, axis=0)
    net = [
        position,
        dense(position, "on_index") + 1,
        sym.SequenceLast(steps, length, use_sequence_length=True),
        sym.take(steps, length - 1),
        sym.take(steps, sym.reshape(sym.max(steps, axis=0) * 301 - 1, -1)),
        sym.contrib.arange_like(steps, axis=0)[0].slice_axis(0, 299, 300),
    ]
    model = amp.convert(ones_model(sym.Group(net), data=(302, 1, 1), length=(1,)), "bfloat16")
    outputs = model(data=np.eye(302)[300].reshape(-1, 1, 1), length=[301.0])
    assert [x.item() for x in outputs] == [300, 301, 1, 1, 1, 299]


def test_box_coordinates_are_never_narrow():
    boxes = sym.contrib.box_nms(dense(dense(sym.var("data"), "body"), "head", 6) * 2, name="nms")
    found = dtypes_by_node(amp.convert(ones_model(boxes, data=(1, 2, 1)), "float16"))
    assert (found["body"], found["head"], found["nms"]) == ("float16", "float32", "float32")


def test_an_input_that_meets_narrow_data_keeps_float32():
    model = ones_model(dense(sym.var("data")) + sym.var("offset"), data=(1, 1), offset=(1, 1))
    assert amp.convert(model, "bfloat16")(data=[[0.0]], offset=[[257.0]])[0] == 257


def test_a_loop_is_converted_inside_and_carries_float32():
    def body(row, total):
        return [], dense(row + total)

    last = sym.contrib.foreach(body, sym.var("data"), sym.zeros((1, 1)))[1]
    model = ones_model(last, data=(2, 1, 1))
    data = np.array([[[1.0]], [[256.0]]])
    assert (model(data)[0], amp.convert(model, "bfloat16")(data)[0]) == (257, 256)


def test_converting_again_changes_the_dtype():
    model = amp.convert(ones_model(dense(sym.var("data")) + 1, data=(1, 1)), "float16")
    assert dtypes_by_node(amp.convert(model, "bfloat16"))["fc"] == "bfloat16"
