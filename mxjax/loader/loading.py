"""`load`: from files to a `Model`, matching the stored arrays to the graph's variables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import checkpoints
from mxjax._core.formats.checkpoints import Checkpoint
from mxjax._core.formats.files import PathLike
from mxjax._core.graph.nodes import Graph
from mxjax._core.graph.serialization import from_record
from mxjax.base import check_type
from mxjax.loader import roles
from mxjax.loader.model import Model, from_weights

__all__ = ["load"]


def load(
    path: PathLike,
    params: PathLike | Mapping[str, Any] | None = None,
    *,
    epoch: int | None = None,
    outputs: str | Sequence[str] | None = None,
    tuned: bool = True,
) -> Model:
    """Load an MXNet checkpoint.

    `path` is a symbol file, a prefix (`det1` for `det1-symbol.json`), a folder, or a tar, zip or
    `.mar` archive such as SageMaker's `model.tar.gz`. The weights are `params`, which is a .params file or
    arrays by name (with or without `arg:` and `aux:`); or else those of `epoch`; or else the newest.

    `outputs` names inner outputs to return in place of the graph's own, as `Model.select` does. The
    rest of the graph may then hold operators that mxjax lacks.
    `tuned=False` runs the graph as it is written, without the rewrites that make it fast.
    """
    check_type(isinstance(outputs, Iterable | None), "outputs must be a name or a list of names", outputs)
    names = None if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
    if isinstance(params, Mapping):
        require(epoch is None, "give either arrays or an epoch, not both")
        found = checkpoints.read_symbol(path)
        whole = from_record(found.graph, found.graph_source, names or ())
        source = "the given dict"
        weights = _by_variable(whole, params, source)
    else:
        found = checkpoints.read(path, params, epoch)
        whole = from_record(found.graph, found.graph_source, names or ())
        source, weights = found.arrays_source, stored_weights(whole, found)
        require(
            found.arrays is not None or not roles.weight_names(whole),
            f"found no .params file for {found.graph_source}; name the one that holds its weights",
        )
    model = from_weights(whole if names is None else roles.find_outputs(whole, names), weights, tuned=tuned)
    if unused := unused_weights(whole, weights):
        warnings.warn(f"{source} has arrays that the graph does not use: {listed(unused)}", stacklevel=2)
    if model.missing_weights and not isinstance(params, Mapping):
        warnings.warn(f"weights are missing from {source}: {listed(model.missing_weights)}", stacklevel=2)
    return model


def stored_weights(graph: Graph, found: Checkpoint) -> dict[str, Any]:
    """The arrays of a checkpoint, by variable name."""
    if not found.arrays:
        return {}
    if isinstance(found.arrays, list):
        raise MXNetError(f"{found.arrays_source} holds a list of arrays without names, not a model's weights")
    # Some converters saved the executor's input buffers along with its weights.
    buffers = {"data", *roles.label_names(graph)}
    weights = _by_variable(graph, found.arrays, found.arrays_source)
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
