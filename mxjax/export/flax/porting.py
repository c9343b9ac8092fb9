"""From a model to the text of a module and its weights."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.graph.inference import Types, infer
from mxjax._core.graph.nodes import Entry, Graph
from mxjax._core.graph.passes.expansion import inline_subgraphs
from mxjax._core.sparse.arrays import dense_of
from mxjax.export.flax import names, source
from mxjax.export.flax.builder import Builder, Tensor, dtype_code
from mxjax.export.flax.defining import Definitions
from mxjax.export.flax.preparing import join_weights, merge_equal_nodes
from mxjax.export.flax.program import Value
from mxjax.export.flax.translating import Translator
from mxjax.export.signature import accepted_dtype
from mxjax.loader import Model, roles


class Port(NamedTuple):
    text: str
    weights: dict[str, np.ndarray]
    """By their paths in the module."""
    operators: tuple[str, ...]
    """Those for which the module calls `mxjax.ops`."""


def port(model: Model, shapes: Mapping[str, Shape], dtypes: Mapping[str, str]) -> Port:
    """`shapes` and `dtypes` are those of example inputs."""
    arrays = {name: np.asarray(dense_of(x)) for name, x in (model.params | model.state).items()}
    graph = inline_subgraphs(roles.without_labels(model.graph, model.label_names))
    values = {name: Value(names.words(name) or ("data",)) for name in model.input_names}
    inputs = {name: Tensor(value, shapes[name], dtypes[name]) for name, value in values.items()}
    with model._architecture.shape_mode():
        graph, weights = join_weights(merge_equal_nodes(graph), arrays)
        types = _types(model, graph, weights, inputs)
        loose: set[str] = set()
        while True:
            builder = Builder(graph, types, weights, _prefix(graph), loose, inputs)
            for node in graph.variables:
                builder.node = node
                builder.tensors[Entry(node)] = _variable(builder, inputs.get(node.name))
            translator = Translator(Definitions(source.global_names()))
            steps, outputs = translator.translate(builder)
            if builder.contested <= loose:
                break
            loose = loose | builder.contested

    # Gluon ends the model's name with a count of its instances, which is nearly always one digit.
    title = re.sub("(?<!v)[0-9]$", "", builder.prefix[0]) if builder.prefix else ""
    definitions = translator.definitions
    whole = definitions.define_whole(title if len(title) > 2 else "net", [*values.values()], steps, outputs)
    scope = names.Scope(definitions.scope.taken)
    arguments = {scope.add_words(names.words(name) or ("data",)): x for name, x in inputs.items()}
    text = source.module(
        definitions.made, [*arguments], _summary(arguments, builder), definitions.scope.taken
    )
    stored = {path[1:]: np.array(array, order="C") for path, array in whole.weights("")}
    return Port(text, stored, tuple(sorted(translator.needed)))


def _types(
    model: Model, graph: Graph, weights: Mapping[str, np.ndarray], inputs: Mapping[str, Tensor]
) -> Types:
    known = {name: (x.shape, x.dtype.name) for name, x in weights.items()}
    known |= {
        name: (x.shape, accepted_dtype(model, name, np.dtype(x.dtype)).name) for name, x in inputs.items()
    }
    shapes = {node: known[node.name][0] for node in graph.variables}
    return infer(graph, shapes, {node: known[node.name][1] for node in graph.variables})


def _variable(b: Builder, given: Tensor | None) -> Tensor:
    """A weight, or an input in the dtype that the graph wants."""
    if not given:
        return Tensor(b.node, b.shape, b.dtype)
    return given if given.dtype == b.dtype else b.emit(f"{{}}.astype({dtype_code(b.dtype).text})", given)


def _prefix(graph: Graph) -> names.Words:
    return names.usual_prefix([names.words(node.name) for node in graph.nodes if node.operator])


def _summary(inputs: Mapping[str, Tensor], builder: Builder) -> list[str]:
    """The model's docstring. It holds only identifiers and numbers."""
    scope, graph, types = names.Scope(), builder.graph, builder.types
    outputs = [
        (scope.add_words(builder.name_of(x.node)), types.dtypes[x], types.shape(x)) for x in graph.outputs
    ]
    arguments = [(name, x.dtype, x.shape) for name, x in inputs.items()]
    lines = ["Arrays come and go in MXNet's layout. The shapes below are examples."]
    for title, rows in (("Args:", arguments), ("Returns:", outputs)):
        lines += ["", title, *(f"    {name}: {dtype}{list(shape)}" for name, dtype, shape in rows)] * bool(
            rows
        )
    return lines
