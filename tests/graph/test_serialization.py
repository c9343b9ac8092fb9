import json
from pathlib import Path

import pytest

from mxjax._core.errors import MXNetError
from mxjax._core.graph.serialization import from_json, to_json

SAMPLES = Path(__file__).parents[1] / "data" / "mxnet"


def one_operator(op, attrs, inputs=1, version=10901, head=0):
    nodes = [{"op": "null", "name": f"x{i}", "inputs": []} for i in range(inputs)]
    nodes.append({"op": op, "name": "it", "attrs": attrs, "inputs": [[i, 0, 0] for i in range(inputs)]})
    return json.dumps(
        {"nodes": nodes, "heads": [[inputs, head, 0]], "attrs": {"mxnet_version": ["int", version]}}
    )


def test_a_graph_in_the_style_of_0_8_is_upgraded_as_mxnet_upgrades_it():
    expected = json.loads((SAMPLES / "rewritten_0.8_style.expected.json").read_text())["upgraded"]
    written = json.loads(to_json(from_json((SAMPLES / "rewritten_0.8_style-symbol.json").read_text())))
    for node in (*written["nodes"], *expected["nodes"]):  # MXNet leaves out the mark on states that it adds
        node["inputs"] = [entry[:2] for entry in node["inputs"]]
    assert (written["nodes"], written["heads"]) == (expected["nodes"], expected["heads"])


@pytest.mark.parametrize(
    "name", ["ckpt_1.9.1", "gluon_1.9.1", "foreach_1.9.1", "while_loop_1.9.1", "cond_1.9.1"]
)
def test_a_file_is_written_back_as_it_was_read(name):
    text = (SAMPLES / f"{name}-symbol.json").read_text()
    assert json.loads(to_json(from_json(text)))["nodes"] == json.loads(text)["nodes"]


@pytest.mark.parametrize(("version", "axis"), [(904, None), (905, -1)])
def test_argmax_over_axis_minus_one_once_meant_the_whole_array(version, axis):
    assert (
        from_json(one_operator("argmax", {"axis": "-1"}, version=version)).nodes[-1].settings["axis"] == axis
    )


def test_an_old_multiplier_for_an_input_moves_to_its_variable():
    text = one_operator("FullyConnected", {"num_hidden": "2", "weight_lr_mult": "3"}, inputs=3, version=1000)
    assert [node.attrs for node in from_json(text).nodes] == [
        {},
        {"__lr_mult__": "3"},
        {},
        {"num_hidden": "2"},
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (one_operator("Nonesuch", {}), r"does not have: Nonesuch \(node 'it'\)"),
        (one_operator("FullyConnected", {"num_hidden": "2"}), "node 'it'.*takes 3 inputs"),
        (one_operator("sum", {"axes": "1"}), "node 'it'.*unknown attribute 'axes'"),
        (one_operator("relu", {}, head=1), "output 1 of node 'it'"),
    ],
)
def test_a_bad_graph_is_refused_with_its_cause(text, cause):
    with pytest.raises(MXNetError, match=cause):
        from_json(text)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("foreach", {"remain_locs": "[7]"}, "each input once"),
        ("foreach", {"num_outputs": "3"}, "has 2 outputs, not 3"),
        ("while_loop", {"cond_input_locs": "[0, 9]"}, r"is fed \(0, 9\) of 4"),
    ],
)
def test_control_flow_with_bad_wiring_is_refused(name, change, cause):
    graph = json.loads((SAMPLES / f"{name}_1.9.1-symbol.json").read_text())
    graph["nodes"][-1]["attrs"].update(change)
    with pytest.raises(MXNetError, match=cause):
        from_json(json.dumps(graph))
