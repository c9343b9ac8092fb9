"""`load`: from files, a symbol or a block to a `Model`, matching the arrays to the graph's variables."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Shape
from mxjax._core.errors import MXNetError, listed, printable, require
from mxjax._core.formats import checkpoints
from mxjax._core.formats import params as params_format
from mxjax._core.formats.checkpoints import Checkpoint
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.serialization import from_record
from mxjax.base import check_type
from mxjax.loader import placement, roles, values
from mxjax.loader.model import Model, from_weights, infer_types

__all__ = ["load"]

_GIVEN = "the given dict"


def load(
    path: Any,
    params: Any = None,
    *,
    epoch: int | None = None,
    outputs: str | Sequence[str] | None = None,
    tuned: bool = True,
    example_inputs: Any = None,
    device: Any = None,
) -> Model:
    """Make a `Model` of an MXNet checkpoint, a `Symbol` or a Gluon block.

    Args:
        path: A symbol file, a prefix (`det1` for `det1-symbol.json`), a folder, or a tar, zip or `.mar`
            archive such as SageMaker's `model.tar.gz`. Or a `Symbol`, or a block that can be traced.
        params: The weights: a .params file, a dict of arrays by name (with or without `arg:` and `aux:`),
            or the pair of dicts that `Module.get_params` gives. For a checkpoint the default is its newest
            file. For a block, this place takes `example_inputs`.
        epoch: Chooses one of a checkpoint's .params files.
        outputs: Inner outputs to return in place of the graph's own, as for `Model.select`. The rest of a
            checkpoint's graph may then hold operators that mxjax lacks.
        tuned: False runs the graph as it is written, without the rewrites that make it fast.
        example_inputs: For a block: an array, or a tuple of its arguments. They settle deferred shapes, and
            which inputs there are; the model takes other shapes too. A `SymbolBlock`, or a hybridized block
            that has run, needs none.
        device: Where the weights go, and so where the model runs, as for `Model.to`. By default JAX arrays
            and NDArrays on an accelerator stay where they are, and all others go to JAX's default device.

    >>> import mxjax
    >>> mxjax.load(mxjax.demo.PREFIX).input_names
    ('data',)
    >>> net = mxjax.gluon.nn.Dense(3, prefix="fc_")
    >>> net.initialize()
    >>> mxjax.load(net, mxjax.nd.ones((1, 4)))
    <Model (data) -> (fc_fwd_output), 15 parameters>
    """
    check_type(isinstance(outputs, Iterable | None), "outputs must be a name or a list of names", outputs)
    names = None if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
    target = None if device is None else placement.as_device(device)
    if hasattr(path, "_trace"):
        require(not isinstance(path, type), f"load takes a block, not its class {path}")
        require(epoch is None, "a block has its own weights, so it takes no epoch")
        require(params is None or example_inputs is None, "a block takes example inputs, and no params")
        whole, weights, order = _of_block(path, params if example_inputs is None else example_inputs)
        source = _GIVEN
    else:
        require(example_inputs is None, "example_inputs is only for a Gluon block")
        (whole, weights, source), order = _graph_and_weights(path, params, epoch, names or ()), {}
    graph = whole if names is None else roles.find_outputs(whole, names)
    with values.made_on(target):
        model = from_weights(graph, weights, tuned=tuned, order=list(order))
    if shapes := {name: shape for name in model.input_names if (shape := order.get(name)) is not None}:
        infer_types(model, shapes)  # which raises if the examples do not fit
    if unused := unused_weights(whole, weights):
        warnings.warn(
            f"{printable(source)} has arrays that the graph does not use: {listed(unused)}", stacklevel=2
        )
    if model.missing_weights and source != _GIVEN:
        warnings.warn(
            f"weights are missing from {printable(source)}: {listed(model.missing_weights)}", stacklevel=2
        )
    return model if target is None else model.to(target)


def _graph_and_weights(
    path: Any, params: Any, epoch: int | None, needed: Sequence[str]
) -> tuple[Graph, dict[str, Any], str]:
    """The last result says where the weights came from."""
    if isinstance(params, tuple | list) and all(isinstance(part, Mapping) for part in params):
        params = {name: array for part in params for name, array in part.items()}
    if isinstance(graph := getattr(path, "handle", None), Graph):
        require(epoch is None, "a Symbol has no epochs; name its .params file")
        if isinstance(params, str | os.PathLike):
            source = os.fspath(params)
            return graph, _stored(graph, params_format.load(params), source), source
        check_type(isinstance(params, Mapping | None), "params must be a dict of arrays or a path", params)
        require(
            params is not None or not roles.weight_names(graph),
            "give the symbol's weights, as in load(symbol, params), or make new ones with mxjax.initialize",
        )
    elif isinstance(params, Mapping):
        require(epoch is None, "give either arrays or an epoch, not both")
        found = checkpoints.read_symbol(path)
        graph = from_record(found.graph, found.graph_source, needed)
    else:
        found = checkpoints.read(path, params, epoch)
        graph = from_record(found.graph, found.graph_source, needed)
        require(
            found.arrays is not None or not roles.weight_names(graph),
            f"found no .params file for {found.graph_source}; name the one that holds its weights",
        )
        return graph, stored_weights(graph, found), found.arrays_source
    return graph, _by_variable(graph, params or {}, _GIVEN), _GIVEN


def _of_block(block: Any, example_inputs: Any) -> tuple[Graph, dict[str, Any], dict[str, Shape | None]]:
    """The graph, its weights, and its inputs in the block's order, each with its example's shape."""
    graph, weights, examples = block._trace(example_inputs)

    def typed(node: Node, _: object) -> Sequence[Entry] | None:
        """An input that is computed with in another dtype than float32 says so."""
        if node.operator or examples.get(node.name) is None or roles.holds_indices(graph, node):
            return None
        dtype = np.dtype(examples[node.name].dtype).name
        return None if dtype == "float32" else node.with_attrs(__dtype__=str(CODE_BY_DTYPE[dtype])).outputs

    return graph.rewrite(typed), weights, {name: getattr(x, "shape", None) for name, x in examples.items()}


def stored_weights(graph: Graph, found: Checkpoint) -> dict[str, Any]:
    """The arrays of a checkpoint, by variable name."""
    return _stored(graph, found.arrays, found.arrays_source)


def _stored(graph: Graph, arrays: Any, source: str) -> dict[str, Any]:
    if not arrays:
        return {}
    if isinstance(arrays, list):
        raise MXNetError(f"{source} holds a list of arrays without names, not a model's weights")
    # Some converters saved the executor's input buffers along with its weights.
    buffers = {"data", *roles.label_names(graph)}
    weights = _by_variable(graph, arrays, source)
    return {name: array for name, array in weights.items() if name not in buffers and array is not None}


def unused_weights(graph: Graph, weights: Mapping[str, Any]) -> list[str]:
    variables = set(roles.variable_names(graph))
    return [name for name in weights if name not in variables]


def _by_variable(graph: Graph, arrays: Mapping[str, Any], source: str) -> dict[str, Any]:
    weights: dict[str, Any] = {}
    for key, array in arrays.items():
        require(isinstance(key, str), f"{source} has the key {key!r}, which is not a name")
        name = key[4:] if key.startswith(("arg:", "aux:")) else key
        require(name not in weights, f"{source} has two arrays for {name!r}")
        weights[name] = array
    wanted = roles.weight_names(graph)
    if weights and wanted and len(unused_weights(graph, weights)) == len(weights):
        cause = "they are the weights of another model"
        if all("." in name or name in ("weight", "bias") for name in weights):
            cause = (
                "these are block paths, as Gluon's save_parameters writes; load them into the block "
                "with load_parameters, and export it"
            )
        raise MXNetError(
            f"no name in {source} ({listed(weights, 3)}) matches the graph's ({listed(wanted, 3)}): {cause}"
        )
    return weights
