"""One node of a graph as a Flax module."""

import itertools
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
from flax import nnx

from mxjax._core.arrays import Array
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.graph import lowering
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.sparse.arrays import Sparse
from mxjax.loader import layers
from mxjax.loader.architecture import Architecture, Predicting

FLAGS = ("deterministic", "use_running_average")
"""Flax's names for the two sides of the mode, which `train()` and `eval()` set."""


class Loan(NamedTuple):
    """What a module lends its layers."""

    variables: Mapping[str, nnx.Variable]
    rngs: Any


LOANS: "weakref.WeakKeyDictionary[Layer, Loan]" = weakref.WeakKeyDictionary()
"""Apart from the layers, since a variable in two places would be two leaves of the module's pytree."""


class Layer(nnx.Module):
    """A node that has weights or a training mode. `module.layers` holds one for each, under its name.

    Its variables go by their roles, as `layer.weight` or `layer.moving_mean`. Like Flax's own layers, one
    with dropout has the flag `deterministic`, and one with statistics has `use_running_average`.

    >>> import jax.numpy as jnp, mxjax
    >>> layer = mxjax.nnx.from_model(mxjax.load(mxjax.demo.PREFIX)).layers["conv1"]
    >>> layer.op, layer.weight.shape[1:], layer(jnp.ones((10, 1, 8, 8))).shape[0]
    ('Convolution', (1, 3, 3), 10)
    """

    def __init__(self, architecture: Architecture, key: str, own: Mapping[str, nnx.Variable]) -> None:
        self._architecture, self._key = architecture, key
        self.op = self._node.op
        for flag, applies in zip(FLAGS, (layers.has_dropout, layers.has_statistics)):
            if applies(self._node):
                setattr(self, flag, True)
        for name, variable in own.items():
            super().__setattr__(name, variable)

    def __call__(self, /, *data: Any, key: Array | None = None, **weights: Any) -> Any:
        """Run the node alone on its inputs that are not weights. Several outputs come as a list.

        `key` stands in for the module's random stream, and `weights` for its variables, by role.
        """
        node, behind, roles = self._node, self._architecture.weights_behind, self._roles
        slots = {i: Entry(Node("")) for i, (source, _) in enumerate(node.inputs) if source not in behind}
        takes = listed(node.input_names[i] for i in slots)
        require(len(data) == len(slots), f"layer {self._key!r} takes ({takes}), but got {len(data)} inputs")
        require(weights.keys() <= roles.keys(), f"the weights of layer {self._key!r} are {listed(roles)}")
        node = node.with_inputs([slots.get(i, entry) for i, entry in enumerate(node.inputs)])
        training = self._trains()
        if training and self._predicts_in_part():
            modes = ({node} if vars(self).get(flag) else () for flag in FLAGS)
            graph = layers.partly_predicting(Graph(node.outputs), *modes)
        else:
            graph = Graph(node.outputs)
        if key is None and graph.needs_key(training) and self in LOANS:
            key = LOANS[self].rngs()

        given = {roles[role]: x for role, x in weights.items()}
        values = {
            slot: x if isinstance(x, Sparse) else jnp.asarray(x) for slot, x in zip(slots.values(), data)
        }
        for variable in graph.variables:
            if (name := variable.name) in self._architecture.weights:
                values[Entry(variable)] = given[name] if name in given else self._variable(name).get_value()
        updates: dict[Any, Any] = {}
        with self._architecture.shape_mode():
            lowering.run(graph.nodes, values, updates, training, itertools.repeat(key), lowering.call)
        before = {variable: values[Entry(variable)] for variable in graph.variables}
        for variable, new in lowering.settled(updates, before, None).items():
            if isinstance(target := self._find(variable.name), nnx.BatchStat):
                target.set_value(getattr(new, "value", new))
        outputs = [values[entry] for entry in graph.outputs]
        return outputs[0] if len(outputs) == 1 else outputs

    def set_view(self, deterministic: bool | None = None, use_running_average: bool | None = None) -> None:
        """Take the mode from `nnx.view`."""
        for flag, value in zip(FLAGS, (deterministic, use_running_average)):
            if value is not None and flag in vars(self):
                setattr(self, flag, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._roles:
            raise AttributeError(f"the layer has no attribute {name!r}")
        return self._variable(self._roles[name])

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, nnx.Variable) and name in (roles := self._roles):
            name = roles[name]
            require(name in vars(self), f"the module holds {name!r}; set that, or write into the variable")
        super().__setattr__(name, value)

    @property
    def _node(self) -> Node:
        return self._architecture.layers[self._key]

    @property
    def _roles(self) -> dict[str, str]:
        return layers.weights_by_role(self._node, self._architecture.weights_behind)

    def _trains(self) -> bool:
        return not all(vars(self).get(flag, True) for flag in FLAGS)

    def _predicts_in_part(self) -> bool:
        return any(vars(self).get(flag) for flag in FLAGS)

    def _own(self) -> dict[str, nnx.Variable]:
        return {name: x for name, x in vars(self).items() if name in self._architecture.weights}

    def _find(self, name: str) -> nnx.Variable | None:
        return vars(self).get(name, LOANS[self].variables.get(name) if self in LOANS else None)

    def _variable(self, name: str) -> nnx.Variable:
        if (variable := self._find(name)) is None:
            raise MXNetError(
                f"layer {self._key!r} is apart from the module that holds {name!r}; with "
                "from_model(..., by_layer=True) each layer holds its own weights"
            )
        return variable


PLAIN_CALL = Layer.__call__
"""`nnx.tabulate` puts another function in its place, to see each layer's inputs and outputs."""


def mode_of(parts: Mapping[str, Layer]) -> tuple[bool, Predicting]:
    """Whether any layer trains, and which then do not."""
    if not any(layer._trains() for layer in parts.values()):
        return False, Predicting()
    return True, Predicting(*(frozenset(key for key, x in parts.items() if vars(x).get(f)) for f in FLAGS))
