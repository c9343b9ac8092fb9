"""First values for the variables of a graph."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax

from mxjax import ops
from mxjax._core.arrays import Array, require_key
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.graph.inference import infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.rules import describe, is_complete
from mxjax.base import check_type
from mxjax.loader import initializers, roles, values
from mxjax.loader.initializers import Initializer

_ZERO = ("bias", "beta", "min", "moving_mean", "running_mean", "moving_avg", "moving_inv_var")
_ONE = ("gamma", "max", "moving_var", "running_var")


def complete(
    graph: Graph,
    key: Array,
    input_shapes: Mapping[str, Sequence[int]],
    initializer: Any,
    weights: Mapping[str, Any],
) -> dict[str, Array]:
    """`weights`, and a new value for each other variable that is neither an input nor a label."""
    default = initializers.resolve(initializer)
    require_key(key)
    require(
        isinstance(input_shapes, Mapping), "input_shapes must be a dict, such as {'data': (1, 3, 32, 32)}"
    )
    names = roles.variable_names(graph)
    for name in input_shapes:
        require(name in names, f"the graph has no variable called {name!r}{suggestion(name, names)}")
    for name, given in input_shapes.items():
        check_type(isinstance(given, Iterable), f"the shape of {name} must be a tuple", given)
    made = values.device_weights(graph, weights)
    shapes = {name: tuple(shape) for name, shape in input_shapes.items()} | {
        n: x.shape for n, x in made.items()
    }
    types = infer(
        graph,
        {node: shapes[node.name] for node in graph.variables if node.name in shapes},
        {node: made[node.name].dtype.name for node in graph.variables if node.name in made},
    )
    inputs = {*input_shapes, *roles.label_names(graph)}
    for node in graph.variables:
        if node.name in made or node.name in inputs:
            continue
        with node.error_context():
            draw, shape = _choose(graph, node, default), types.shapes[Entry(node)]
            require(is_complete(shape), f"input_shapes does not decide its shape, {describe(shape)}")
            value = draw(jax.random.fold_in(key, zlib.crc32(node.name.encode())), shape or ())
            require(value.shape == shape, f"its initializer gave shape {value.shape}, not {shape}")
        made[node.name] = values.cast(value, jax.numpy.dtype(types.dtypes[Entry(node)]))
    return made


def _choose(graph: Graph, variable: Node, default: Initializer) -> Initializer:
    if text := variable.attrs.get("__init__"):
        return initializers.resolve(text, default)
    reader = graph.readers[Entry(variable)][0]
    if reader and reader.calls(ops.rnn) and reader.inputs[1].node is variable:
        settings = reader.settings
        require(not settings["projection_size"], "an RNN with a projection needs an __init__ attribute")
        layers = {name: settings[name] for name in ("num_layers", "mode", "bidirectional")}
        return initializers.named("fusedrnn", init=default, num_hidden=settings["state_size"], **layers)
    if variable.name.endswith("weight"):
        return default
    if variable.name.endswith(_ZERO + _ONE):
        return initializers.named("one" if variable.name.endswith(_ONE) else "zero")
    raise MXNetError(
        "neither its name nor an __init__ attribute says how to initialize it; "
        "if it is an input, add it to input_shapes, and otherwise give it in weights"
    )
