import json

import numpy as np
import pytest

import mxjax as mx
from mxjax._core.runtime.backends import execution
from mxjax.contrib import quantization
from mxjax.gluon import nn
from tests.compat.scenario import fill, named_array, numbers

DATA = numbers(16, 3, 6, 6)


def model():
    def conv(x, name):
        return mx.sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=4, name=name)

    x = mx.sym.BatchNorm(conv(mx.sym.var("data"), "first"), fix_gamma=False, name="norm")
    x = mx.sym.Pooling(mx.sym.Activation(x, act_type="relu"), kernel=(2, 2), name="pool")
    y = mx.sym.Activation(conv(x, "second") + x, act_type="relu", name="joined")
    x = mx.sym.flatten(mx.sym.concat(y, mx.sym.clip(conv(y, "third"), 0, 6)))
    x = mx.sym.Activation(mx.sym.FullyConnected(x, num_hidden=8, name="hidden"), act_type="relu")
    symbol = mx.sym.LinearRegressionOutput(
        mx.sym.FullyConnected(x, num_hidden=3, name="last"), name="softmax"
    )
    shapes, _, states = symbol.infer_shape(data=DATA.shape)
    args = {
        name: named_array(mx, name, shape, -0.4, 0.5)
        for name, shape in list(zip(symbol.list_arguments(), shapes))[1:-1]
    }
    aux = {
        name: named_array(mx, name, shape, 0.1, 0.5)
        for name, shape in zip(symbol.list_auxiliary_states(), states)
    }
    return symbol, args, aux


def batches():
    return mx.io.NDArrayIter(DATA, np.zeros((16, 3)), 8)


def module_of(symbol, args, aux):
    module = mx.mod.Module(symbol)
    module.bind(batches().provide_data, batches().provide_label, for_training=False)
    module.set_params(args, aux)
    return module


def predict(*checkpoint):
    return module_of(*checkpoint).predict(batches()).asnumpy()


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def operators(symbol):
    return [node["op"] for node in json.loads(symbol.tojson())["nodes"] if node["op"] != "null"]


OPTIONS = [
    {"calib_mode": "none", "quantize_mode": "full"},
    {"calib_mode": "naive"},
    {"calib_mode": "naive", "quantized_dtype": "auto", "quantize_granularity": "channel-wise"},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_a_quantized_model_is_close_to_the_float_one(options):
    quantized = quantization.quantize_model(*model(), calib_data=batches(), **options)
    assert all("quantize" in op or "_sg_" in op for op in operators(quantized[0])[:-1] if op != "clip")
    assert ("_contrib_requantize" in operators(quantized[0])) == (options["calib_mode"] == "none")
    assert 1e-4 < distance(predict(*quantized), predict(*model())) < 0.03


def test_a_saved_model_gives_the_same_by_every_route(tmp_path):
    quantized = quantization.quantize_model(*model(), calib_mode="naive", calib_data=batches())
    assert quantized[1]["last_weight_quantize"].dtype == np.int8 and "last_weight" not in quantized[1]
    mx.model.save_checkpoint(str(tmp_path / "net"), 0, *quantized)
    expected, loaded = predict(*quantized), mx.load(tmp_path / "net")
    block = mx.gluon.SymbolBlock.imports(
        tmp_path / "net-symbol.json", ["data", "softmax_label"], tmp_path / "net-0000.params"
    )
    with execution("compiled"):
        compiled = loaded(DATA)[0]
    for found in (loaded(DATA)[0], compiled, block(mx.nd.array(DATA), mx.nd.zeros((16, 3))).asnumpy()):
        assert distance(np.asarray(found), expected) < 2e-3  # a tie may round the other way


def test_excluded_layers_stay_in_float():
    symbol, args, _ = quantization.quantize_model(
        *model(),
        calib_mode="none",
        excluded_sym_names=["first", "pool"],
        excluded_op_names=["FullyConnected"],
    )
    counts = [
        operators(symbol).count(op) for op in ("Convolution", "Pooling", "FullyConnected", "_sg_mkldnn_conv")
    ]
    assert counts == [1, 1, 2, 2] and "last_weight" in args


def test_the_two_halves_make_the_whole():
    checkpoint = model()
    symbol, args, aux, collector = quantization.quantize_graph(*checkpoint, calib_mode="naive")
    module = module_of(*checkpoint)
    module._exec_group.execs[0].set_monitor_callback(collector.collect, monitor_all=True)
    module.predict(batches())
    halves = quantization.calib_graph(symbol, args, aux, collector, calib_mode="naive")
    whole = quantization.quantize_model(*model(), calib_mode="naive", calib_data=batches())
    assert operators(halves[0]) == operators(whole[0])
    assert distance(predict(*halves), predict(*whole)) < 2e-3


def test_entropy_calibration_clips_an_outlier():
    data = np.random.RandomState(0).randn(400, 100).astype("float32")
    data[-1, -1] = 100
    symbol = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="layer")
    quantized, *_ = quantization.quantize_model(
        symbol, {"layer_weight": mx.nd.ones((1, 100))}, {}, calib_data=mx.io.NDArrayIter(data, batch_size=400)
    )
    assert 3 < float(quantized.attr_dict()["data_quantize"]["max_calib_range"]) < 10


def test_a_histogram_grows_as_in_mxnet():
    old = np.array([1, 2, 3]), np.linspace(-3, 3, 4), -1, 3, 3
    counts, edges, *rest = quantization.combine_histogram(old, np.array([4.0, -6]), -6, 4, 6)
    assert (counts.tolist(), edges.tolist(), rest) == ([1, 0, 1, 2, 3, 1, 0], [*range(-7, 8, 2)], [-6, 4, 7])


@pytest.mark.parametrize("calib_mode", ["none", "naive"])
def test_a_gluon_network_is_quantized(calib_mode):
    network = nn.HybridSequential()
    network.add(nn.Conv2D(4, 3, activation="relu"), nn.MaxPool2D(), nn.Dense(5), nn.Dense(3, prefix="kept_"))
    network.initialize()
    network(mx.nd.array(DATA))
    fill(mx, network)
    loader = mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(DATA, np.arange(16)), 8)
    block = quantization.quantize_net(
        network, exclude_layers_match=["kep"], calib_data=loader, calib_mode=calib_mode
    )
    assert [x.dtype for x in block.collect_params(".*weight(_quantize)?$").values()] == [
        np.float32,
        np.int8,
        np.float32,
    ]
    assert 1e-4 < distance(*(x(mx.nd.array(DATA)).asnumpy() for x in (block, network))) < 0.03


def test_uint8_warns_of_negative_data():
    with pytest.warns(UserWarning, match="data has negative values"):
        quantization.quantize_model(
            *model(), calib_mode="naive", calib_data=batches(), quantized_dtype="uint8"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calib_mode": "naive"}, "needs a DataIter"),
        ({"calib_mode": "mean"}, "calib_mode must be one of"),
        ({"quantized_dtype": "int4"}, "quantized_dtype must be one of"),
        ({"excluded_sym_names": "first"}, "must be a list of names"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        quantization.quantize_model(*model(), **options)
