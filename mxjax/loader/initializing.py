"""`initialize`: from a symbol to a `Model` with new weights."""

import difflib
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxjax._core.arrays import Array
from mxjax._core.errors import MXNetError, require, suggestion
from mxjax._core.formats import checkpoints
from mxjax._core.graph.nodes import Graph
from mxjax._core.graph.serialization import from_record
from mxjax.loader import new_weights, roles, values
from mxjax.loader.model import Model, from_weights

__all__ = ["initialize"]


def initialize(
    symbol: Any,
    key: Array,
    input_shapes: Mapping[str, Sequence[int]],
    *,
    initializer: Any = "xavier",
    weights: Mapping[str, Any] | None = None,
) -> Model:
    """Make a model in which every variable but the inputs and labels is initialized.

    A variable takes its value from `weights`, or else follows its `__init__` attribute, or else the
    end of its name: `initializer` for `weight`, 0 for `bias` and `beta`, 1 for `gamma`, and so on.

    Args:
        symbol: A `Symbol`, or a symbol file.
        key: A JAX key. Each variable's draw depends only on this and its name.
        input_shapes: The shape of each input, from which those of the weights follow.
        initializer: An `mx.init` object, its name, or a function of a key and a shape.
        weights: Arrays by name, with or without `arg:` and `aux:`. Those that the graph does not use, such
            as an old head's, are left out.

    >>> import jax, mxjax
    >>> net = mxjax.sym.FullyConnected(mxjax.sym.var("data"), num_hidden=3, name="fc")
    >>> mxjax.initialize(net, jax.random.key(0), {"data": (1, 4)})
    <Model (data) -> (fc_output), 15 parameters>
    """
    graph, given = _graph_of(symbol), {} if weights is None else weights
    values.require_mapping("weights", given)
    given = {str(name).removeprefix("arg:").removeprefix("aux:"): x for name, x in given.items()}
    names = dict.fromkeys(roles.variable_names(graph))
    used = {name: x for name, x in given.items() if name in names}
    if given and not used:
        name = next(iter(given))
        raise MXNetError(f"the graph has no variable called {name!r}{suggestion(name, names)}")
    made = new_weights.complete(graph, key, input_shapes, initializer, used)
    for name in given.keys() - used.keys():
        alike = [x for x in made if x not in used and made[x].shape == np.shape(given[name])]
        if close := difflib.get_close_matches(name, alike, 1, cutoff=0.85):
            warnings.warn(f"the graph does not use {name!r}, and {close[0]!r} gets a new value", stacklevel=2)
    return from_weights(graph, made)


def _graph_of(symbol: Any) -> Graph:
    if isinstance(symbol, str | os.PathLike):
        found = checkpoints.read_symbol(symbol)
        return from_record(found.graph, found.graph_source)
    graph = getattr(symbol, "handle", symbol)
    require(isinstance(graph, Graph), f"initialize takes a Symbol or a path, not {type(symbol).__name__}")
    return graph
