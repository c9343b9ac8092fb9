import json

import jax
import numpy as np
import pytest

import mxjax
from mxjax import MXNetError, ops, sym
from mxjax._core.graph.inference import infer
from mxjax._core.graph.lowering import evaluate
from mxjax._core.graph.passes.expansion import expand
from tests.compat import scenario
from tests.ops import quantized_scenarios as family

RECORDED = scenario.recorded(family)
LSTM_STEP = 1 / 50


def assert_within_a_step(outputs, name):
    assert len(outputs) == len(RECORDED[name]["outputs"])
    for found, recorded in zip(outputs, RECORDED[name]["outputs"]):
        ((kind, expected),) = recorded.items()
        assert kind == f"default {found.dtype.name}"
        step = 1 if "int" in kind else 1.001 * LSTM_STEP if "lstm" in name else 1e-6
        rtol = 0 if "int8" in kind else 1e-6 if "int32" in kind else 1e-4  # int32 passes through float32
        assert found.shape == np.shape(expected)
        np.testing.assert_allclose(np.asarray(found, "float64"), expected, rtol=rtol, atol=step)


@pytest.mark.parametrize("name", family.GRAPHS)
def test_an_executor_is_within_one_step_of_mxnet(name):
    executor = family.bound(mxjax, family.GRAPHS[name])
    assert list(executor.aux_dict) == RECORDED[name]["states"]
    assert_within_a_step([x.asnumpy() for x in executor.forward()], name)


@pytest.mark.parametrize(
    "name", {build.op: name for name, build in family.GRAPHS.items() if "float " not in name}.values()
)
def test_the_definition_is_within_one_step_of_mxnet(name):
    symbol, inputs = family.GRAPHS[name](mxjax)
    graph = symbol.handle
    run = jax.jit(lambda given: evaluate(graph, {node: given[node.name] for node in graph.variables})[0])
    assert_within_a_step(run(inputs), name)


def test_a_fused_node_is_saved_as_it_was_read():
    symbol, _ = family.GRAPHS["conv int8 with norm, relu"](mxjax)
    node = json.loads(symbol.tojson())["nodes"][-1]
    assert set(node["attrs"]) == {"quantized", "with_bn", "with_act", "min_calib_range", "max_calib_range"}
    assert [x["op"] for x in node["subgraphs"][0]["nodes"] if x["op"] != "null"] == [
        "Convolution",
        "BatchNorm",
        "Activation",
    ]
    assert [version for *_, version in node["inputs"]] == [0, 0, 0, 0, 0, 1, 1, 0, 0]


def test_integers_stay_in_float32_between_layers():
    integers = sym.contrib.quantize_v2(sym.var("data"), min_calib_range=-1, max_calib_range=1)
    graph = sym.contrib.dequantize(*sym.contrib.quantized_pooling(*integers, kernel=(2, 2))).handle
    expanded = expand(graph, infer(graph, {graph.variables[0]: (1, 2, 4, 4)}, {}))
    assert {node.op for node in expanded.nodes} == {"null", "formula", "rescale", "Pooling"}


def test_a_cached_subgraph_trains():
    symbol, inputs = family.CACHED(mxjax)
    plain = family.conv_body("free", "tanh")(sym)
    found = []
    for each in (symbol, plain):
        arrays = dict(zip(each.list_inputs(), map(mxjax.nd.array, inputs.values())))
        states = [arrays.pop(name) for name in each.list_auxiliary_states()]
        executor = each.bind(
            mxjax.cpu(), arrays, [x.zeros_like() for x in arrays.values()], aux_states=states
        )
        executor.backward(executor.forward(is_train=True)[0])
        found.append([x.asnumpy() for x in (*executor.grad_arrays, *states)])
    assert not np.allclose(found[0][-1], inputs["x6"])
    for ours, expected in zip(*found):
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_a_cached_subgraph_is_saved_as_its_nodes():
    nodes = json.loads(family.CACHED(mxjax)[0].tojson())["nodes"]
    assert [x["op"] for x in nodes if x["op"] != "null"] == ["Convolution", "BatchNorm", "Activation"]


def test_a_convolution_of_int8_data_brings_the_bias_to_its_scale():
    data, weight = np.int8([[[[50, -100]]]]), np.int8([[[[100]]]])
    ranges = family.ends(-2, 2, -1, 1, -3, 3)
    sums = ops.quantized_conv(data, weight, np.int8([40]), *ranges, kernel=(1, 1), num_filter=1)[0]
    np.testing.assert_allclose(sums.ravel(), np.array([5000, -10000]) + 40 * 1.5 * 127.5, atol=1)


def test_relu_leaves_uint8_alone():
    output = ops.quantized_act(np.uint8([200, 3]), *family.ends(0, 1), act_type="relu")[0]
    assert (output.dtype, output.tolist()) == (np.uint8, [200, 3])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Activation"', '"softmax"', "cannot have fused|unknown attribute"),
        ('"with_bn": "True"', '"with_bn": "False"', "contradicts"),
    ],
)
def test_a_damaged_fused_node_names_the_cause(old, new, message):
    symbol, inputs = family.GRAPHS["conv int8 with norm, relu"](mxjax)
    with pytest.raises(MXNetError, match=message):
        family.bound(mxjax, lambda mx: (sym.load_json(symbol.tojson().replace(old, new)), inputs)).forward()
