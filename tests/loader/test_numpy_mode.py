"""A block that MXNet exported in NumPy mode, with 0-d, empty and bool values, by every way of loading it."""

import json

import jax
import numpy as np
import pytest

import mxjax
from mxjax._core.graph import tuning
from mxjax._core.graph.inference import infer_dtypes
from mxjax._core.graph.nodes import Entry, Graph
from mxjax._core.graph.passes import layout
from mxjax._core.graph.passes.building import is_step
from mxjax.loader.model import infer_types
from tests.compat.replay import assert_same
from tests.graph.building import call, variable
from tests.samples import MXNET_FILES

PREFIX = MXNET_FILES / "numpy_mode" / "net"
with np.load(f"{PREFIX}.expected.npz") as file:
    DATA, *OUTPUTS = file.values()


def assert_outputs(found):
    for got, want in zip(found, OUTPUTS, strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("mode", ["interpreted", "compiled"])
def test_a_model_gives_mxnets_outputs_outside_numpy_mode(mode):
    with mxjax.execution(mode):
        assert_outputs(mxjax.load(PREFIX)(DATA, 1.5))


def test_apply_gives_mxnets_outputs():
    model = mxjax.load(PREFIX)
    with jax.enable_x64(True):
        assert_outputs(jax.jit(model.apply)(model.params, model.state, {"data0": DATA, "data1": 1.5})[0])


def test_batch_norms_are_folded_and_feature_maps_stay_channels_last():
    model = mxjax.load(PREFIX)
    weights = [node for node in model.graph.variables if node.name not in model.input_names]
    types = infer_types(model, {"data0": DATA.shape, "data1": ()})
    with mxjax.np_shape(True):
        nodes = tuning.for_prediction(model.graph, types, weights, True)[0].main.nodes
    assert "BatchNorm" not in {node.op for node in nodes}
    assert [sum(is_step(Entry(n), move) for n in nodes) for move in (layout.to_last, layout.to_first)] == [
        1,
        1,
    ]


def test_export_takes_a_0_d_input_and_frees_the_batch():
    model = mxjax.load(PREFIX).select("net0_softmax0")
    exported = mxjax.export.to_stablehlo(model, {"data0": DATA.shape, "data1": ()}, platforms="cpu")
    assert_same(exported.call(DATA[:1], np.float32(1.5))[0], OUTPUTS[0][:1])


def test_a_model_is_saved_in_numpy_mode(tmp_path):
    mxjax.load(PREFIX).save(tmp_path / "net")
    assert json.loads((tmp_path / "net-symbol.json").read_text())["attrs"]["is_np_shape"] == ["int", 1]
    assert_outputs(mxjax.load(tmp_path / "net")(DATA, 1.5))


def test_a_symbol_infers_partial_shapes_and_runs():
    with mxjax.np_shape(True):
        symbol, arguments, state = mxjax.model.load_checkpoint(str(PREFIX), 0)
        shapes = symbol.infer_shape_partial(data0=(-1, 3, 8, 8), data1=())[1]
        assert shapes == [(-1, 3), (), (-1,), (-1, 3), (), (-1,), (0, 2)]
        arguments |= {"data0": mxjax.nd.array(DATA), "data1": mxjax.nd.array(1.5)}
        assert_outputs([x.asnumpy() for x in symbol.bind(mxjax.cpu(), arguments, aux_states=state).forward()])


def test_a_symbol_block_gives_mxnets_outputs():
    @mxjax.npx.use_np
    def predict():
        files = f"{PREFIX}-symbol.json", ["data0", "data1"], f"{PREFIX}-0000.params"
        return mxjax.gluon.SymbolBlock.imports(*files)(mxjax.np.array(DATA), mxjax.np.array(1.5))

    assert_outputs([x.asnumpy() for x in predict()])


def test_an_input_takes_the_dtype_of_the_weights_behind_its_arithmetic():
    data, weight = variable("data"), variable("weight")
    scaled = call("_npi_true_divide_scalar", call("_npi_subtract", data, variable("mean")), scalar=255)
    graph = Graph((call("FullyConnected", scaled, weight, num_hidden=2, no_bias=True),))
    assert infer_dtypes(graph, {weight.node: "float16"})[data] == "float16"
