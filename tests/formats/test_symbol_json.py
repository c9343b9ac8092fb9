import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mxjax import MXNetError
from mxjax._core.formats import symbol_json
from mxjax._core.formats.symbol_json import GraphRecord, NodeRecord
from mxjax._core.graph.serialization import from_json
from tests.samples import IMPOSTORS, MXNET_FILES, mutations, seeded

EVERY_FILE = [path.read_bytes() for path in sorted(MXNET_FILES.glob("*-symbol.json"))]
X = {"op": "null", "name": "é", "inputs": []}
RELU = {"op": "relu", "name": "r", "inputs": [[0, 0, 0]]}


def text(heads=([1, 0, 0],), **changes):
    return json.dumps({"nodes": [X, RELU | changes], "heads": heads}, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "saved",
    [
        text().encode("utf-8-sig"),
        "\ufeff" + text(),
        text().replace("\n", "\r\n"),
        text().encode("utf-16"),
        json.dumps(json.loads(text()), sort_keys=True, separators=(",", ":")),
    ],
    ids=["BOM", "BOM in a string", "CRLF", "UTF-16", "escaped and compact"],
)
def test_other_ways_of_saving_give_the_same_graph(saved):
    nodes = NodeRecord("null", "é"), NodeRecord("relu", "r", inputs=((0, 0),))
    assert symbol_json.parse(saved) == GraphRecord(nodes, ((1, 0),), version=800)


def test_text_that_is_cut_off_anywhere_says_so():
    for data in (text().encode(), json.dumps(json.loads(text())).encode()):
        for length in range(1, len(data)):
            with pytest.raises(MXNetError, match=r"x\.json .*cut off"):
                symbol_json.parse(data[:length], "x.json")


def nested(depth):
    graph = json.loads(text())
    for _ in range(depth):
        graph = json.loads(text(subgraphs=[graph]))
    return json.dumps(graph)


@pytest.mark.parametrize(
    ("message", "data"),
    [
        *IMPOSTORS.items(),
        ("it is a .params file", (MXNET_FILES / "list_1.9.1.params").read_bytes()),
        ("node 'r' refers to node 7, which does not exist", text(inputs=[[7, 0]])),
        ("node -1, which does not exist", text(inputs=[[-1, 0]])),
        ("a cycle", text(inputs=[[1, 0]])),
        ("output -1 of node 0", text(inputs=[[0, -1]])),
        (r"not \[node, output\]", text(inputs=[[0]])),
        (r"not \[node, output\]", text(inputs=[[0.0, True]])),
        ('"heads" refers to node 2', text(heads=[[2, 0]])),
        ("is a variable, but has inputs", text(op="null")),
        ("attribute 'axis' of node 'r' must be a string", text(attrs={"axis": 1})),
        ('"name" of node 1 must be a string', text(name=None)),
        ("half of a character", text().replace('"r"', '"\\ud800"')),
        ('has no "nodes"', '{"architectures": []}'),
        ("must be a JSON object", '[{"name": "data", "shape": [1, 3]}]'),
        ('"mxnet_version" must be', '{"nodes": [], "heads": [], "attrs": {"mxnet_version": 1}}'),
        ("bad JSON at line 2", text().replace('"nodes":', '"nodes"')),
        ("nested too deeply", "[" * 200_000),
        ("nested too deeply", nested(symbol_json.MAX_NESTING + 1)),
        ("thousands of digits", "[" + "1" * 5000 + "]"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_bad_file_gets_its_cause(message, data):
    with pytest.raises(MXNetError, match=f"^x.json is not .*{message}"):
        symbol_json.parse(data, "x.json")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_NODES"])
def test_a_file_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(symbol_json, limit, 1)
    with pytest.raises(MXNetError, match="limit"):
        symbol_json.parse(text())


@st.composite
def graphs(draw):
    nodes = [NodeRecord("null", draw(st.text()))]
    for i in range(1, draw(st.integers(1, 4))):
        inputs = draw(st.lists(st.tuples(st.integers(0, i - 1), st.integers(0, 2)), max_size=3))
        attrs = draw(st.dictionaries(st.text(), st.text(), max_size=2))
        nodes.append(NodeRecord("op", draw(st.text()), attrs, tuple(inputs)))
    return GraphRecord(tuple(nodes), ((len(nodes) - 1, 0),), numpy_shapes=draw(st.booleans()))


@seeded
@given(graphs())
def test_a_graph_survives_a_round_trip(graph):
    assert symbol_json.parse(symbol_json.dump(graph).encode()) == graph


def assert_builds_or_is_refused_by_name(data):
    try:
        graph = from_json(data, "x.json")
    except MXNetError as error:
        assert str(error).startswith("x.json")
    else:
        assert all(0 <= output < len(node.output_names) for node, output in graph.readers)


@seeded
@given(mutations(EVERY_FILE))
def test_mutated_bytes_build_a_graph_or_are_refused_by_name(data):
    assert_builds_or_is_refused_by_name(data)


VALUES = st.recursive(
    st.none() | st.integers(-2, 30) | st.sampled_from(["0", "-1", "()", "None", "1e99", "null", "Concat"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["nodes", "op"]), inner),
    max_leaves=3,
)


@seeded
@given(st.sampled_from(EVERY_FILE), st.randoms(use_true_random=False), VALUES)
def test_a_mutated_structure_builds_a_graph_or_is_refused_by_name(original, random, value):
    graph = json.loads(original)
    places, pending = [], [graph]
    while pending:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])
    holder, key = random.choice(places)
    holder[key] = value
    assert_builds_or_is_refused_by_name(json.dumps(graph))
