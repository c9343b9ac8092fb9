import pytest

from mxjax._core.errors import MXNetError
from mxjax._core.graph.inference import fill_inferred_shapes, infer, infer_dtypes, infer_shapes
from mxjax._core.graph.nodes import Entry, Graph
from mxjax._core.graph.serialization import from_json, to_json
from tests.graph.building import call, variable


def dense(data, name, hidden=3):
    inputs = data, variable(f"{name}_weight"), variable(f"{name}_bias")
    return call("FullyConnected", *inputs, name=name, num_hidden=hidden)


def test_a_chain_of_5000_nodes_loads_and_infers():
    head = variable("x")
    for i in range(2500):
        head = call("tanh", dense(head, f"fc{i}"))
    graph = from_json(to_json(Graph((head,))))
    types = infer(graph, {graph.variables[0]: (2, 7)}, {graph.variables[0]: "float16"})
    assert (types.shapes[graph.outputs[0]], types.dtypes[graph.outputs[0]]) == ((2, 3), "float16")
    assert [types.shapes[Entry(node)] for node in graph.variables[:4]] == [(2, 7), (3, 7), (3,), (3, 3)]


def test_a_shape_travels_back_along_a_deep_chain():
    x = head = variable("x")
    for _ in range(5000):
        head = call("tanh", head)
    assert infer_shapes(Graph((head,)), {}, outputs=[(4, 5)])[x] == (4, 5)


def test_partial_shapes_combine_axis_by_axis():
    a, b = variable("a", __shape__="(0, 5)"), variable("b")
    total = call("elemwise_add", a, b)
    assert infer_shapes(Graph((total,)), {})[total] == (-1, 5)
    assert infer_shapes(Graph((total,)), {b.node: (2, -1)})[a] == (2, 5)


def test_an_open_creation_node_is_settled_from_its_reader():
    x, zeros = variable("x"), call("_zeros_without_dtype", shape="(0, 4)")
    graph = Graph((call("elemwise_add", zeros, x),))
    settled = fill_inferred_shapes(graph, infer(graph, {x.node: (2, 4)}, {x.node: "float16"})).nodes[0]
    assert (settled.settings["shape"], settled.settings["dtype"]) == ((2, 4), 2)


def test_a_range_takes_its_length_from_its_reader():
    x = variable("x")
    graph = Graph((call("elemwise_add", call("_arange", start=1, step=2, infer_range=True), x),))
    assert fill_inferred_shapes(graph, infer(graph, {x.node: (3,)}, {})).nodes[0].settings["stop"] == 6


def test_an_open_node_that_nothing_decides_is_named():
    graph = Graph((call("_zeros", name="start", shape="(0, 4)"),))
    with pytest.raises(MXNetError, match=r"'start'.*\(\?, 4\)"):
        fill_inferred_shapes(graph, infer(graph, {}, {}))


def test_a_shape_conflict_names_the_node_and_the_shapes():
    x = variable("x")
    head = dense(x, "fc")
    with pytest.raises(MXNetError, match=r"node 'fc'.*weight has shape \(3, 4\), but \(3, 5\)"):
        infer(Graph((head,)), {x.node: (2, 5), head.node.inputs[1].node: (3, 4)}, {})


def test_a_dtype_conflict_names_the_node_and_does_not_stop_shape_inference():
    x = variable("x")
    total = call("elemwise_add", call("Cast", x, dtype="float16"), call("Cast", x, dtype="int32"), name="sum")
    with pytest.raises(MXNetError, match=r"node 'sum'.*float16.*int32"):
        infer_dtypes(Graph((total,)), {})
    assert infer_shapes(Graph((total,)), {x.node: (2,)})[total] == (2,)


def test_a_free_input_takes_the_datas_dtype_unless_it_is_given():
    x, indices = variable("x"), variable("indices")
    graph = Graph((call("take", x, indices),))
    assert infer_dtypes(graph, {x.node: "float16"})[indices] == "float16"
    assert infer_dtypes(graph, {x.node: "float16", indices.node: "int32"})[indices] == "int32"
    assert infer_dtypes(graph, {x.node: "float16"}, guess=False)[indices] is None


def test_the_default_dtype_is_followed_through_before_the_next_variable_takes_it():
    head = dense(call("amp_cast", variable("x"), dtype="float16"), "fc")
    assert infer_dtypes(Graph((head,)), {}, default="float32")[head.node.inputs[1]] == "float16"
