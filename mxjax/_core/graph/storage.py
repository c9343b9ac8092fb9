"""Storage-type inference: which entries of a graph are sparse, and which gradients."""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mxjax._core.errors import require
from mxjax._core.formats.dtypes import STORAGE_TYPES
from mxjax._core.graph.inference import Types
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.sparse_forms import ArrayType, SparseForm, requested
from mxjax._core.operator.sparse_gradients import gradient_storage, storing


@dataclass(frozen=True)
class Storage:
    stypes: Mapping[Entry, str]
    forms: Mapping[Node, SparseForm]
    """The nodes that run in a sparse form."""
    inputs: Mapping[Node, list[ArrayType]]
    """What each of those takes, which is dense if it had no form for the sparse inputs."""
    fallbacks: Mapping[Node, list[ArrayType]]
    """The nodes that have no form for their sparse inputs, with those inputs."""


def declared_storage(variable: Node) -> str:
    """The storage type that a variable states for itself."""
    code = str(variable.attrs.get("__storage_type__", 0))
    codes = {"-1": "default"} | {str(i): stype for i, stype in enumerate(STORAGE_TYPES)}
    require(code in codes, f"variable {variable.name!r} has the unknown storage type code {code}")
    return codes[code]


def infer_storage(graph: Graph, types: Types, variables: Mapping[Node, str]) -> Storage:
    """Each entry's storage type, from the variables'. A variable that is not given is dense."""
    stypes = {Entry(node): variables.get(node, "default") for node in graph.variables}
    forms, taken, fallbacks = {}, {}, {}
    for node in graph.nodes:
        if not node.operator:
            continue
        stypes.update(dict.fromkeys(node.outputs, "default"))
        is_dense = all(stypes[entry] == "default" for entry in node.inputs)
        if is_dense and not node.operator.is_sparse_by_itself(node.settings):
            continue
        inputs = [ArrayType(stypes[e], types.shapes[e], np.dtype(types.dtypes[e])) for e in node.inputs]
        with node.error_context():
            form, densify, is_fallback = node.operator.choose_storage(inputs, node.settings)
        if is_fallback:
            fallbacks[node] = inputs
        if form:
            forms[node] = form
            taken[node] = [x._replace(stype="default") for x in inputs] if densify else inputs
            stypes[Entry(node)] = requested(node.settings) or form.result
            stypes.update(zip(node.outputs, form.results))
    return Storage(stypes, forms, taken, fallbacks)


def infer_gradient_storage(graph: Graph, storage: Storage) -> dict[Node, str]:
    """The storage type of each variable's gradient, when each head gradient is stored like its output."""
    arriving: dict[Entry, list[str]] = collections.defaultdict(list)
    for entry in graph.outputs:
        arriving[entry].append(storage.stypes[entry])
    for node in reversed(graph.nodes):
        if not node.operator:
            continue
        # As in MXNet, a gradient that is known to be zero is left out of the sum.
        if any(arriving[entry] for entry in node.outputs) or node.operator.starts_gradient(node.settings):
            stypes, cotangent = (
                [storage.stypes[entry] for entry in node.inputs],
                _of_sum(arriving[Entry(node)]),
            )
            sent = gradient_storage(node.operator, storage.forms.get(node), stypes, cotangent)
            for i, (entry, stype) in enumerate(zip(node.inputs, sent)):
                if storing(node.operator, i) != "zero":
                    arriving[entry].append(stype)
    return {node: _of_sum(arriving[Entry(node)] or [storage.stypes[Entry(node)]]) for node in graph.variables}


def _of_sum(terms: Sequence[str]) -> str:
    return terms[0] if len(terms) == 1 or set(terms) == {"row_sparse"} else "default"
