"""Storage-type inference: which entries of a graph are sparse, and which gradients."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mxjax._core.errors import require
from mxjax._core.formats.dtypes import STORAGE_TYPES
from mxjax._core.graph.inference import Types
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.operator.sparse_forms import SparseForm, choose, requested, sparse_on_dense_inputs
from mxjax._core.operator.sparse_gradients import gradient_storage


class _Type(NamedTuple):
    stype: str
    shape: Any
    dtype: np.dtype


@dataclass(frozen=True)
class Storage:
    stypes: Mapping[Entry, str]
    forms: Mapping[Node, SparseForm]
    """The nodes that run in a sparse form."""
    inputs: Mapping[Node, list[_Type]]
    """What each of those takes, which is dense if it had no form for the sparse inputs."""
    fallbacks: Mapping[Node, list[_Type]]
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
        inputs = [_Type(stypes[e], types.shapes[e], np.dtype(types.dtypes[e])) for e in node.inputs]
        form = None
        if any(x.stype != "default" for x in inputs):
            with node.error_context():
                form = choose(node.op, inputs, node.settings) if all(x.shape for x in inputs) else None
            if not form:
                fallbacks[node] = inputs
        if not (form and form.run):
            inputs = [x._replace(stype="default") for x in inputs]
            form = (
                choose(node.op, inputs, node.settings)
                if sparse_on_dense_inputs(node.op, node.settings)
                else None
            )
        if form:
            forms[node], taken[node] = form, inputs
            stypes[Entry(node)] = requested(node.settings) or form.result
    return Storage(stypes, forms, taken, fallbacks)


def infer_gradient_storage(graph: Graph, storage: Storage) -> dict[Node, str]:
    """The storage type of each variable's gradient, when each head gradient is stored like its output."""
    arriving: dict[Entry, set[str]] = {entry: {storage.stypes[entry]} for entry in graph.outputs}
    for node in reversed(graph.nodes):
        sent = ["default"] * len(node.inputs)
        if node.operator and node in storage.forms:
            cotangent = _of_sum(arriving.get(Entry(node), ()))
            sent = gradient_storage(node.operator, storage.forms[node], storage.inputs[node], cotangent)
        for entry, stype in zip(node.inputs, sent):
            arriving.setdefault(entry, set()).add(stype)
    return {node: _of_sum(arriving[Entry(node)]) for node in graph.variables}


def _of_sum(terms: Collection[str]) -> str:
    return next(iter(terms)) if len(terms) == 1 else "default"
