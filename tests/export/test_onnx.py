"""Whole models in ONNX."""

import sys

import jax
import numpy as np
import onnx
import onnxruntime
import pytest

import mxjax as mx
from mxjax.export import save_onnx, to_onnx
from mxjax.export.onnx import models
from mxjax.export.onnx.rules import LAYERS, Rule
from tests.export.operators import session
from tests.seeded import model_of, random_array

sym = mx.sym
DATA = sym.var("data")


def assert_predicts_alike(proto, model, *batches):
    runner = session(proto)
    for arrays in batches:
        arrays = arrays if isinstance(arrays, tuple) else (arrays,)
        found = runner.run(None, dict(zip(model.input_names, arrays)))
        for got, wanted in zip(found, model(*arrays), strict=True):
            assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)


def declared(values):
    return {
        x.name: [n.dim_param or n.dim_value or None for n in x.type.tensor_type.shape.dim] for x in values
    }


def convolved(x, name, **attrs):
    return sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=4, name=name, **attrs)


@pytest.fixture(scope="module")
def classifier():
    net = sym.Activation(sym.BatchNorm(convolved(DATA, "conv"), name="bn"), "relu", name="relu")
    net = sym.Pooling(net, kernel=(3, 3), stride=(2, 2), pooling_convention="full", name="pool")
    net = sym.Pooling(sym.Dropout(net), global_pool=True, pool_type="avg", name="mean")
    net = sym.SoftmaxOutput(
        sym.FullyConnected(sym.flatten(net, name="flat"), num_hidden=5, name="fc"), name="out"
    )
    return model_of(net, data=(1, 3, 8, 8), out_label=(1,))


def test_the_usual_layers_are_onnxs_own_nodes_under_their_names(classifier):
    graph = to_onnx(classifier, {"data": (1, 3, 8, 8)}).graph
    assert {node.name: node.op_type for node in graph.node} == {
        "conv": "Conv",
        "bn": "BatchNormalization",
        "relu": "Relu",
        "pool": "MaxPool",
        "mean": "GlobalAveragePool",
        "flat": "Flatten",
        "fc": "Gemm",
        "out": "Softmax",
    }
    assert {x.name for x in graph.initializer} == {*classifier.params, *classifier.state}
    assert declared([*graph.input, *graph.output]) == {"data": ["N", 3, 8, 8], "out_output": ["N", 5]}


def test_a_classifier_takes_any_batch_and_image_size(classifier):
    proto = to_onnx(classifier, {"data": ("batch_size", 3, "H", "W")})
    assert declared(proto.graph.input) == {"data": ["batch_size", 3, "H", "W"]}
    assert_predicts_alike(proto, classifier, random_array(1, 3, 8, 11), random_array(3, 3, 13, 6))


def test_a_feature_pyramid_takes_any_size_at_which_its_levels_match():
    fine = convolved(DATA, "fine", stride=(2, 2))
    coarse = convolved(fine, "coarse", stride=(2, 2))
    joined = sym.concat(sym.UpSampling(coarse, scale=2, sample_type="nearest") + fine, fine)
    pooled = sym.Pooling(
        joined, kernel=(3, 3), stride=(2, 2), pad=(1, 1), pool_type="avg", pooling_convention="full"
    )
    resized = sym.contrib.BilinearResize2D(joined, DATA, mode="like", name="resized")
    boxes = sym.reshape(sym.transpose(joined, (0, 2, 3, 1)), (0, -1, 4))
    cropped = sym.Crop(sym.UpSampling(coarse, scale=5, sample_type="nearest"), DATA, center_crop=True)
    model = model_of(
        sym.Group([resized, cropped, pooled, boxes, sym.contrib.MultiBoxPrior(fine)]), data=(1, 3, 8, 8)
    )
    proto = to_onnx(model, {"data": ("N", 3, "H", "W")})
    assert declared(proto.graph.output)["resized_output"] == ["N", 8, "H", "W"]
    assert_predicts_alike(proto, model, random_array(1, 3, 8, 12), random_array(2, 3, 19, 7))


@pytest.mark.parametrize(("mode", "op_type"), [("lstm", "LSTM"), ("gru", "GRU"), ("rnn_relu", "RNN")])
def test_recurrent_layers_take_any_length_and_batch(mode, op_type):
    states = dict.fromkeys(("state", "state_cell")[: 1 + (mode == "lstm")], sym.zeros((4, 0, 3)) + 0.5)
    net = sym.RNN(
        sym.Embedding(DATA, input_dim=7, output_dim=2),
        sequence_length=sym.var("lengths"),
        **states,
        **dict(mode=mode, state_size=3, num_layers=2, bidirectional=True),
        **dict(state_outputs=True, use_sequence_length=True),
    )
    model = model_of(net, data=(5, 2), lengths=(2,))
    proto = to_onnx(model, {"data": ("T", "N"), "lengths": ("N",)}, dtypes={"data": "int32"})
    layers = [node for node in proto.graph.node if node.op_type == op_type]
    stored = {x.name for x in proto.graph.initializer}
    assert [set(node.input[1:4]) <= stored for node in layers] == [True, True]
    tokens = np.arange(12, dtype="int32").reshape(4, 3) - 1
    assert_predicts_alike(proto, model, (tokens, np.float32([4, 0, 2])), (tokens[:2, :1], np.float32([2])))


def test_tables_are_cut_to_a_free_length_that_they_must_reach():
    table = sym.arange(5).reshape((1, 5))
    outputs = sym.slice_like(table, DATA, axes=(1,)), sym.slice_axis(DATA, 1, 1, 3), sym.topk(DATA, k=2)
    model = mx.load(sym.Group(outputs), {})
    proto = to_onnx(model, {"data": ("N", "T")})
    assert_predicts_alike(proto, model, random_array(2, 3), random_array(1, 5))
    for length in (2, 6):
        with pytest.raises(Exception, match="Split"):
            session(proto).run(None, {"data": random_array(1, length)})


def test_suppression_is_onnxs_own_and_takes_any_number_of_boxes():
    model = mx.load(sym.contrib.box_nms(DATA, id_index=0, topk=20, overlap_thresh=0.1, name="nms"), {})
    proto = to_onnx(model, {"data": ("N", "boxes", 6)})
    assert [node.op_type for node in proto.graph.node if node.name == "nms"] == ["NonMaxSuppression"]
    rows = np.round(random_array(3, 30, 6) * 2 + [0, 1, 0, 0, 2, 2]).astype("float32")  # with many ties
    assert_predicts_alike(proto, model, rows, rows[:1, :9], -abs(rows))


def test_loops_and_branches_stay_so():
    steps, (total,) = sym.contrib.foreach(
        lambda x, state: (x * state[0], [x + state[0]]), DATA, [sym.sum(DATA, 0)]
    )
    grown, _ = sym.contrib.while_loop(lambda x: sym.max(x) < 9, lambda x: (x, [abs(x) * 2 + 1]), [total], 6)
    chosen = sym.contrib.cond(sym.sum(total) > 0, lambda: total * 2, lambda: total - 1)
    model = mx.load(sym.Group([steps, grown, chosen]), {})
    proto = to_onnx(model, {"data": ("T", "N")})
    assert {"Loop", "If"} <= {node.op_type for node in proto.graph.node}
    assert_predicts_alike(proto, model, abs(random_array(4, 2)), -abs(random_array(2, 3)))


def test_outputs_may_repeat_or_be_inputs_and_inputs_are_cast():
    net = sym.FullyConnected(DATA, num_hidden=2, name="fc")
    model = model_of(
        sym.Group([net, net, DATA, sym.var("other"), sym.identity(net)]), data=(1, 3), other=(1,)
    )
    proto = to_onnx(model, {"data": (1, 3), "other": (1,)}, dtypes={"data": "uint8"})
    assert_predicts_alike(proto, model, (np.uint8([[1, 2, 200]]), np.float32([4])))


@pytest.mark.parametrize("net", [sym.reshape(DATA, (2, 3), name="pinned"), sym.squeeze(DATA)])
def test_a_graph_that_pins_the_batch_is_exported_at_the_given_size(net):
    with pytest.warns(UserWarning, match="batch size cannot be free.*(pinned|rank of squeeze)"):
        assert declared(to_onnx(mx.load(net, {}), {"data": (1, 6)}).graph.input) == {"data": [1, 6]}


def test_a_named_axis_that_cannot_be_free_is_refused():
    model = model_of(sym.FullyConnected(DATA, num_hidden=2, name="fc"), data=(1, 2, 3))
    with pytest.raises(mx.MXNetError, match=r"cannot leave W free; give a number.*'fc'.*\[1, 2, W\]"):
        to_onnx(model, {"data": (1, 2, "W")})


def test_all_obstacles_are_listed_with_a_cut_that_works():
    first = sym.exp(DATA, name="first")
    values = sym.np.linalg.eigvals(sym.tanh(first, name="second").as_np_ndarray()).as_nd_ndarray()
    kept = sym.contrib.boolean_mask(first, values, name="keep")
    model = mx.load(sym.contrib.boolean_mask(kept, sym.sum(kept, 1), name="again"), {})
    with pytest.raises(mx.MXNetError, match="cannot export 3 nodes to ONNX") as error:
        to_onnx(model, {"data": (3, 3)}, fixed=True)
    assert error.match(r"\(_npi_eigvals\) needs JAX's primitive eig.*\n  keep \(.*\n  again \(")
    assert error.match(r"model.select\('second_output', 'first_output'\), or --select second_output --select")
    cut = model.select("second_output", "first_output")
    assert_predicts_alike(to_onnx(cut, {"data": (3, 3)}), cut, random_array(3, 3))


def test_large_weights_go_to_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "MOST_BYTES", 0)
    model, file = model_of(sym.FullyConnected(DATA, num_hidden=64), data=(1, 64)), tmp_path / "net.onnx"
    for _ in range(2):  # the second must not append to the first
        assert save_onnx(model, {"data": (1, 64)}, file).largest < 1e-5
    assert {x.name: x.stat().st_size < 1000 or x.stat().st_size for x in tmp_path.iterdir()} == {
        "net.onnx": True,
        "net.onnx.data": 64 * 64 * 4,
    }
    assert_predicts_alike(onnx.load(file), model, random_array(2, 64))


def test_a_wrong_result_is_not_written(classifier, tmp_path, monkeypatch):
    monkeypatch.setitem(LAYERS, "Activation", Rule(lambda g, data: g.op("Abs", data)))
    (file := tmp_path / "net.onnx").write_text("earlier")
    with pytest.raises(mx.MXNetError, match=r"out_output differs from the model's by .* tolerance is 0.001"):
        save_onnx(classifier, {"data": ("N", 3, "H", "W")}, file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")
    assert 1e-3 < save_onnx(classifier, {"data": (1, 3, 8, 8)}, file, tolerance=1).largest < 1


def test_the_missing_extra_is_named(classifier, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(mx.MXNetError, match=r"pip install .*\[onnx\]"):
        to_onnx(classifier, {"data": (1, 3, 8, 8)})


def test_an_untuned_model_traces_to_plain_lax(classifier):
    model = mx.Model(classifier.graph, classifier.params, classifier.state, tuned=False)

    def predict(data):
        return model.apply(model.params, model.state, {"data": data})[0][0]

    data = random_array(2, 3, 8, 8)
    text = str(jax.make_jaxpr(predict)(data))
    assert "conv_general_dilated" in text and "reduce_window_max" in text
    assert [word for word in ("platform", "barrier", "remat", "cond") if word in text] == []
    np.testing.assert_allclose(predict(data), classifier(data)[0], rtol=1e-5)


def test_an_untuned_model_still_divides_exactly():
    model = mx.load(sym.Group([DATA / 61, sym.broadcast_div(DATA, sym.max(DATA))]), {}, tuned=False)
    np.testing.assert_array_equal(model.apply({}, {}, {"data": np.full(64, 61.0)})[0], np.ones((2, 64)))


@pytest.fixture(scope="module")
def checkpoint():
    """Its arguments come in the order b, a."""
    net = sym.FullyConnected(sym.concat(sym.var("b"), sym.var("a")), num_hidden=2, name="fc")
    net = sym.Group([sym.SoftmaxOutput(net, name="out"), sym.split(net, 2, name="half")])
    return net, {"arg:fc_weight": mx.nd.array(random_array(2, 7)), "arg:fc_bias": mx.nd.ones(2)}


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ({}, {"b": [2, 3], "a": [2, 4]}),
        (dict(dynamic=True, run_shape_inference=True), {"b": ["b_0", 3], "a": ["b_0", 4]}),
        (dict(dynamic=True, dynamic_input_shapes=[("n", 3), ("n", 4)]), {"b": ["n", 3], "a": ["n", 4]}),
    ],
)
def test_export_model_has_mxnets_order_and_names(checkpoint, tmp_path, options, inputs):
    path = str(tmp_path / "net.onnx")
    assert mx.onnx.export_model(*checkpoint, [(2, 3), (2, 4)], np.float32, path, **options) == path
    graph = onnx.load(path).graph
    assert list(declared(graph.input).items()) == list(inputs.items())
    assert [x.name for x in graph.output] == ["out", "half0", "half1"]
    assert bool(graph.value_info) == ("run_shape_inference" in options)
    arrays = {"b": random_array(2, 3), "a": random_array(2, 4)}
    (got,) = onnxruntime.InferenceSession(path).run(["out"], arrays)
    np.testing.assert_allclose(got, mx.load(*checkpoint)(**arrays)[0], rtol=1e-5)


def test_export_model_takes_files_by_its_older_path_and_names(tmp_path):
    files, path = (f"{mx.demo.PREFIX}-{end}" for end in ("symbol.json", "0008.params")), tmp_path / "net.onnx"
    with pytest.warns(UserWarning, match="does not let these be free: axis 1 of 'data'"):
        mx.contrib.onnx.export_model(
            *files,
            input_shape=[(1, 1, 8, 8)],
            input_type=[np.float32],
            onnx_file_path=path,
            dynamic=True,
            dynamic_input_shapes=[(None, None, 8, 8)],
        )
    samples = mx.demo.samples()
    (got,) = onnxruntime.InferenceSession(path).run(None, {"data": samples.data.astype("float32")})
    np.testing.assert_allclose(got, samples.mxnet_output, atol=1e-5)


def test_export_model_names_a_bad_list(checkpoint):
    with pytest.raises(mx.MXNetError, match="in_shapes must be a list with an item for each of b, a"):
        mx.onnx.export_model(*checkpoint, [(2, 3)])


def test_a_dtype_or_tolerance_of_the_wrong_kind_is_named(tmp_path):
    model, shapes = mx.load(mx.demo.PREFIX), {"data": (1, 1, 8, 8)}
    with pytest.raises(mx.MXNetError, match="dtype 3 is not one of"):
        mx.export.to_onnx(model, shapes, dtypes={"data": 3})
    with pytest.raises(mx.MXNetError, match="must be 0 or more, not '1e-2'"):
        mx.export.save_onnx(model, shapes, tmp_path / "net.onnx", tolerance="1e-2")
