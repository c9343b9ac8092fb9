"""Small graphs for the loader's tests."""

from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.registry import find


def op(operator, *inputs, name=None, **attrs):
    """A one-output graph. An input is a variable's name or another graph."""
    entries = tuple(Entry(Node(x)) if isinstance(x, str) else x.outputs[0] for x in inputs)
    return Graph((Entry(Node(name or operator.lower(), find(operator), entries, attrs)),))


def dense(data="data"):
    return op("FullyConnected", data, "fc_weight", name="fc", num_hidden=2, no_bias=True)
