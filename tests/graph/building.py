"""Graphs for tests, made without `mx.sym`."""

import mxjax.ops  # noqa: F401
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.operator.registry import find


def variable(name, **attrs):
    return Entry(Node(name, attrs=attrs))


def call(op, *inputs, name=None, **attrs):
    return Entry(Node(name or op, find(op), inputs, attrs))
