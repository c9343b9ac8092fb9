from mxjax._core.graph.nodes import Graph
from tests.graph.building import call, variable


def test_nodes_are_listed_depth_first_from_the_left_and_once_each():
    a, b = variable("a"), variable("b")
    shared = call("tanh", b, name="shared")
    graph = Graph((call("elemwise_add", shared, call("elemwise_mul", a, shared, name="mul"), name="add"),))
    assert [node.name for node in graph.nodes] == ["b", "shared", "a", "mul", "add"]
    assert [node.name for node in graph.readers[shared]] == ["mul", "add"]


def test_rewrite_keeps_the_nodes_before_a_change_and_leaves_the_old_graph_alone():
    first = call("tanh", variable("x"))
    graph = Graph((call("exp", call("relu", first)),))
    changed = graph.rewrite(lambda node, inputs: inputs if node.op == "relu" else None)
    assert changed.outputs[0].node.inputs == (first,)
    assert [node.op for node in graph.nodes] == ["null", "tanh", "relu", "exp"]
