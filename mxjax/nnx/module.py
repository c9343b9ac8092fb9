"""A whole model as a Flax module."""

import types
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from flax import nnx

from mxjax._core.arrays import Array, Shape, fold_in
from mxjax._core.errors import listed, require
from mxjax._core.graph import lowering
from mxjax._core.graph.inference import fill_inferred_shapes, infer, is_open
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.graph.orders import depth_first
from mxjax._core.jax_compat import default_device
from mxjax._core.runtime.devices import working_on
from mxjax._core.sparse.arrays import dense_of
from mxjax.loader import Model, layers, placement, values
from mxjax.loader.architecture import Architecture
from mxjax.loader.model import assembled
from mxjax.nnx.layer import FLAGS, LOANS, PLAIN_CALL, Layer, Loan, mode_of


class Frozen(nnx.Variable):
    """A weight that does not change. It is no `nnx.Param`, so it gets no gradient and no optimizer state."""


@dataclass(frozen=True)
class _Network:
    """A model less its weights' values, which is equal for equal networks."""

    architecture: Architecture
    params: tuple[tuple[str, Shape, str], ...]
    state: tuple[tuple[str, Shape, str], ...]

    @classmethod
    def of(cls, model: Model) -> "_Network":
        parts = (
            sorted((n, x.shape, x.dtype.name) for n, x in p.items()) for p in (model.params, model.state)
        )
        return cls(model._architecture, *map(tuple, parts))

    def outline(self) -> Model:
        """The model, with a shape and a dtype in each weight's place."""
        parts = ({name: jax.ShapeDtypeStruct(*rest) for name, *rest in x} for x in (self.params, self.state))
        return assembled(self.architecture, parts)


class Module(nnx.Module):
    """A model whose weights are NNX variables. `from_model` makes one, and explains the arguments.

    It predicts until `train()` turns on dropout and batch statistics, and again after `eval()`. Setting its
    `deterministic` or `use_running_average` sets that of each layer.

    Attributes:
        params: An `nnx.Param` for each weight, under MXNet's name.
        state: Likewise an `nnx.BatchStat` for each moving statistic.
    """

    def __init__(
        self,
        model: Model,
        *,
        rngs: nnx.Rngs | None = None,
        freeze: Iterable[str] = (),
        trainable: Iterable[str] | None = None,
        by_layer: bool = False,
    ) -> None:
        require(isinstance(model, Model), f"needs a Model, not {type(model).__name__}; use mxjax.load")
        weights, architecture = model.params | model.state, model._architecture
        frozen = set(layers.matching(freeze, weights, "freeze: no weight"))
        if trainable is not None:
            frozen |= weights.keys() - layers.matching(trainable, weights, "trainable: no weight")

        def variable(name: str, x: Array) -> nnx.Variable:
            # A copy, so that donating the module's buffers to a training step leaves the model whole.
            kind = nnx.Param if name in model.params else nnx.BatchStat
            return Frozen(_copied(x)) if name in frozen else kind(dense_of(x).copy())

        left, parts = {name: variable(name, x) for name, x in weights.items()}, {}
        for key, node in architecture.layers.items():
            names = layers.weights_by_role(node, architecture.weights_behind).values() if by_layer else ()
            parts[key] = Layer(architecture, key, {name: left.pop(name) for name in names if name in left})
        self._network = _Network.of(model)
        self.layers = nnx.Dict(parts)
        if not by_layer:
            self.params = nnx.Dict({name: left[name] for name in model.params})
            self.state = nnx.Dict({name: left[name] for name in model.state})
        elif left:
            self.others = nnx.Dict(left)
        self.rngs = _stream(rngs, placement.only_device(model._home())) if model.graph.takes_key else None
        self.deterministic = self.use_running_average = True

    @property
    def layers(self) -> nnx.Dict:
        """A `Layer` for each node that has weights or a training mode, by name.

        Any module may take the place of one. It gets the node's inputs that are not weights.
        """
        loan = Loan(self._variables(), self.rngs)
        LOANS.update(dict.fromkeys(self._every_layer(), loan))
        return vars(self)["layers"]

    @layers.setter
    def layers(self, value: nnx.Dict) -> None:
        vars(self)["layers"] = value

    def __call__(self, /, *arrays: Any, **inputs: Any) -> list[Array]:
        """The list of outputs. Inputs go by name or in order, as for the model."""
        model, parts = self._network.outline(), self._parts()
        inputs, is_plain = model._architecture.named(arrays, inputs), not self._replaced()
        training, predicting = mode_of({key: x for key, x in parts.items() if isinstance(x, Layer)})
        drops = any(not vars(x).get("deterministic", True) for x in parts.values() if isinstance(x, Layer))
        draws = drops or (training and not predicting.deterministic) or model.graph.needs_key(training=False)
        key = self.rngs() if self.rngs is not None and draws else None
        if not is_plain or Layer.__call__ is not PLAIN_CALL:
            return self._layer_by_layer(model, inputs, key)
        variables = self._variables()
        params, state = (_values(variables, names) for names in (model.params, model.state))
        outputs, state = model._apply(params, state, inputs, training, key, predicting)
        for name, value in state.items() if training else ():
            if not isinstance(variables[name], Frozen):
                variables[name].set_value(value)
        return outputs

    def set_view(self, deterministic: bool | None = None, use_running_average: bool | None = None) -> None:
        """Take the mode from `nnx.view`."""
        if deterministic is not None:
            self.deterministic = deterministic
        if use_running_average is not None:
            self.use_running_average = use_running_average

    def to_model(self) -> Model:
        """The model with a copy of the module's present weights. Its `save` writes an MXNet checkpoint.

        >>> import mxjax
        >>> mxjax.nnx.from_model(mxjax.load(mxjax.demo.PREFIX)).to_model().output_names
        ('softmax_output',)
        """
        replaced = self._replaced()
        require(not replaced, f"a Model cannot hold the Flax modules in the place of {listed(replaced)}")
        model, variables = self._network.outline(), self._variables()
        params, state = _copied([_values(variables, names) for names in (model.params, model.state)])
        return model.replace(params=params, state=state)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        for layer in self._every_layer() if name in FLAGS else ():
            if name in vars(layer):
                setattr(layer, name, value)

    def __getattr__(self, name: str) -> Any:
        if name not in ("params", "state") or "_network" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        variables = self._variables()  # which the layers hold
        return types.MappingProxyType(
            {x: variables[x] for x, *_ in getattr(self._network, name) if x in variables}
        )

    # `nnx.tabulate` breaks the public methods of an `nnx.Dict`, such as `items`, so nothing here calls those.

    def _parts(self) -> dict[str, Any]:
        return _entries(vars(self)["layers"])

    def _replaced(self) -> list[str]:
        """The keys of the layers that are no longer as they were made."""
        parts, architecture = self._parts(), self._network.architecture
        require(
            parts.keys() == architecture.layers.keys(), "layers can be replaced, but not added or removed"
        )
        return [
            key
            for key, x in parts.items()
            if type(x) is not Layer or x._key != key or x._architecture != architecture
        ]

    def _every_layer(self) -> list[Layer]:
        """Those inside a user's modules too."""
        found = []
        for part in self._parts().values():
            if isinstance(part, Layer):
                found.append(part)
            elif isinstance(part, nnx.Module):
                found += [x for _, x in nnx.iter_graph(part) if isinstance(x, Layer)]
        return found

    def _variables(self) -> dict[str, nnx.Variable]:
        holders = (vars(self)[name] for name in ("params", "state", "others") if name in vars(self))
        found = {name: x for holder in holders for name, x in _entries(holder).items()}
        if "params" not in vars(self):
            for layer in self._every_layer():
                found |= layer._own()
        return found

    def _layer_by_layer(self, model: Model, inputs: Mapping[str, Any], key: Array | None) -> list[Array]:
        """What `Model.apply` computes, without its rewrites, but through a call of each submodule."""
        architecture, parts, variables = model._architecture, self.layers, self._variables()
        graph = architecture.plan(inputs).program.graph
        given = {name: x.get_value() for name, x in variables.items()}
        rules = architecture.input_types(model._dtypes | {name: x.dtype.name for name, x in given.items()})
        home = given.get(placement.leader(given))
        given |= {name: values.for_caller(rules[name].convert(x), home) for name, x in inputs.items()}
        if any(map(is_open, graph.nodes)):
            known = {node: (model.params | model.state | given)[node.name] for node in graph.variables}
            with architecture.shape_mode():
                shapes, dtypes = (
                    {n: x.shape for n, x in known.items()},
                    {n: x.dtype.name for n, x in known.items()},
                )
                graph = fill_inferred_shapes(graph, infer(graph, shapes, dtypes))
        behind = layers.weights_behind(graph, architecture.weights)
        part_of = {node: parts[name] for name, node in layers.main_layers(graph, behind).items()}
        draws = {
            node: i for i, node in enumerate(x for x in graph.nodes if x.operator and x.operator.takes_key)
        }

        def sources(node: Node) -> Sequence[Entry]:
            return [x for x in node.inputs if x.node not in behind] if node in part_of else node.inputs

        results: dict[Entry, Any] = {}
        for node in depth_first([x.node for x in graph.outputs], lambda n: [x.node for x in sources(n)]):
            data, part = [results[entry] for entry in sources(node)], part_of.get(node)
            own_key = fold_in(key, draws[node]) if node in draws else None
            if not node.operator:
                found = given[node.name]
            elif part is None:
                with architecture.shape_mode():
                    found = lowering.call(node, data, training=False, key=own_key)
            elif isinstance(part, Layer):  # `nnx.tabulate` calls a copy of it, which has no loan
                lent = {role: x for role, x in part._roles.items() if x not in vars(part)}
                keywords = {role: part._variable(x).get_value() for role, x in lent.items()}
                found = part(*data, **keywords, **({} if own_key is None else {"key": own_key}))
            else:
                with jax.named_scope(node.name):
                    found = part(*data)
            outputs = found if isinstance(found, list | tuple) else [found]
            require(
                len(outputs) >= len(node.outputs),
                f"layer {node.name!r} must give {len(node.outputs)} outputs",
            )
            results.update(zip(node.outputs, outputs))
        return [results[entry] for entry in graph.outputs]


def from_model(
    model: Model,
    *,
    rngs: nnx.Rngs | None = None,
    freeze: Iterable[str] = (),
    trainable: Iterable[str] | None = None,
    by_layer: bool = False,
) -> Module:
    """A Flax module that is called like `model`, and starts in prediction mode.

    A sparse weight becomes dense, so that all of it can learn, unless it is frozen.

    Args:
        model: Its weights are copied.
        rngs: Dropout and samplers draw from its `dropout` stream. The default is `nnx.Rngs(0)`.
        freeze: Names, or patterns such as `"conv*"`, of the weights and statistics to keep as they are.
        trainable: Names or patterns of the only ones that may change.
        by_layer: Each layer holds its own variables, so `nnx.state` has them under `layers/<layer>/<name>`,
            where path filters and `nnx.tabulate` find them by layer. By default the module holds them, under
            `params/<name>` and `state/<name>`.

    >>> import mxjax
    >>> from flax import nnx
    >>> module = mxjax.nnx.from_model(mxjax.load(mxjax.demo.PREFIX), trainable="conv2_weight")
    >>> list(nnx.state(module, nnx.Param)["params"])
    ['conv2_weight']
    """
    return Module(model, rngs=rngs, freeze=freeze, trainable=trainable, by_layer=by_layer)


def _stream(rngs: nnx.Rngs | None, device: Any) -> nnx.RngStream:
    """The module's own random stream, on the device of its weights, so that a draw touches no other."""
    with working_on(device):
        stream = (nnx.Rngs(0) if rngs is None else rngs)["dropout"].fork()
    if device not in (None, default_device()):
        nnx.update(stream, jax.device_put(nnx.state(stream), device))
    return stream


def _entries(container: nnx.Dict) -> dict[str, Any]:
    return {name: container[name] for name in container if not name.startswith("_nnx_")}  # tabulate's mark


def _copied(tree: Any) -> Any:
    return jax.tree.map(lambda x: x.copy(), tree)


def _values(variables: Mapping[str, nnx.Variable], names: Iterable[str]) -> dict[str, Array]:
    return {name: variables[name].get_value() for name in names if name in variables}
