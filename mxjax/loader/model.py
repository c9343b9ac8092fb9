"""A graph together with its weights."""

import copy
import functools
import secrets
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from mxjax._core.arrays import Array, Shape, require_key
from mxjax._core.errors import MXNetError, listed, require
from mxjax._core.formats import checkpoints
from mxjax._core.formats.files import PathLike
from mxjax._core.graph.inference import Types, infer_dtypes
from mxjax._core.graph.nodes import Graph, Node
from mxjax._core.graph.serialization import to_json, to_numpy_mode_json
from mxjax._core.jax_compat import NNX_ATTRIBUTES_MODULE, Tracer, is_tracing, tree_caller
from mxjax._core.runtime import fork
from mxjax._core.runtime.backends import execution
from mxjax._core.runtime.devices import ANY_CPU, ANYWHERE, is_on_host, to_device, to_host, working_on
from mxjax._core.sparse.arrays import Sparse
from mxjax.loader import layers, new_weights, placement, roles, surgery, values
from mxjax.loader.architecture import NONE_PREDICTING, Architecture, Predicting
from mxjax.loader.layers import LayerInfo
from mxjax.loader.values import check_known, check_shapes, require_mapping

if TYPE_CHECKING:
    from mxjax.symbol import Symbol

__all__ = ["Model"]


class Model:
    """A graph with its weights. Call it to predict, or use the pure `apply` under JAX's transformations.

    `mxjax.load` and `mxjax.initialize` make one. It is a pytree of its weights, and it pickles. Its methods
    change nothing, and return new models.

    Attributes:
        params: What is learned: a dict of JAX arrays by variable name, in MXNet's shapes.
        state: The moving statistics, likewise.

    Every other variable is given in each call: see `input_names`, `label_names` and `missing_weights`.

    >>> import jax, mxjax
    >>> model, images = mxjax.load(mxjax.demo.PREFIX), mxjax.demo.samples().data
    >>> model
    <Model (data, [softmax_label]) -> (softmax_output), 9,306 parameters>
    >>> jax.jit(lambda model, x: model(x)[0].argmax(axis=1))(model, images[:3]).tolist()
    [0, 1, 2]
    """

    params: dict[str, Array]
    state: dict[str, Array]
    _architecture: Architecture

    def __init__(
        self,
        graph: Graph,
        params: Mapping[str, Any],
        state: Mapping[str, Any] | None = None,
        *,
        tuned: bool = True,
    ) -> None:
        require(isinstance(graph, Graph), f"Model takes a Graph, not {type(graph).__name__}; use mxjax.load")
        self._fill(graph, params, {} if state is None else state, tuned)

    def _fill(
        self,
        graph: Graph,
        params: Mapping[str, Any],
        state: Mapping[str, Any],
        tuned: bool,
        order: Sequence[str] = (),
        like: Architecture | None = None,
    ) -> "Model":
        """`like` is an architecture of this graph, to share if the weights have the same names."""
        names, stateful = roles.variable_names(graph), roles.state_names(graph)
        check_known("params", params, {name for name in names if name not in stateful}, stateful)
        check_known("state", state, stateful, set(names))
        weights = values.device_weights(graph, {**params, **state})
        if placement.only_device(home := weights.get(placement.leader(weights))):
            weights = placement.gathered(weights, home)
        self.params = {name: weights[name] for name in names if name in params}
        self.state = {name: weights[name] for name in names if name in state}
        is_like = like and like.weights == weights.keys()
        self._architecture = like if like and is_like else Architecture(graph, weights, tuned, order)
        self._types  # noqa: B018  (raises now if the dtypes do not fit)
        return self

    # What it is

    @property
    def graph(self) -> Graph:
        """The graph in mxjax's own form. `symbol` is the one to work with."""
        return self._architecture.graph

    @property
    def tuned(self) -> bool:
        """Whether the graph is rewritten for speed before it is compiled."""
        return self._architecture.tuned

    @property
    def input_names(self) -> tuple[str, ...]:
        """The inputs that a call needs, in their order."""
        return self._architecture.input_names

    @property
    def label_names(self) -> tuple[str, ...]:
        """The optional inputs, which only feed loss heads."""
        return self._architecture.label_names

    @property
    def output_names(self) -> tuple[str, ...]:
        """MXNet's names for the outputs."""
        return self._architecture.output_names

    @property
    def missing_weights(self) -> tuple[str, ...]:
        """The variables that look like weights but have no value, so that each call must give them."""
        return self._architecture.missing_weights

    @property
    def symbol(self) -> "Symbol":
        """The graph as a `Symbol`, of `mx.sym.np`'s kind if it has operators of NumPy mode.

        >>> import mxjax
        >>> mxjax.load(mxjax.demo.PREFIX).symbol.list_outputs()
        ['softmax_output']
        """
        from mxjax.symbol import Symbol  # a model that only predicts need not wait for this

        return Symbol(self.graph).as_np_ndarray() if self.graph.has_numpy_shapes else Symbol(self.graph)

    @property
    def device(self) -> Any:
        """The `jax.Device` that it runs on, or the sharding of split weights. None if it has no weights.

        >>> import mxjax
        >>> mxjax.load(mxjax.demo.PREFIX, device="cpu").device.platform
        'cpu'
        """
        return getattr(placement.buffer_of(self._home()), "device", None)

    def layers(self, *patterns: str, op: str | None = None) -> list[LayerInfo]:
        """Describe the graph's nodes, in the order in which they run.

        Args:
            patterns: Names, or patterns such as `"conv*"`. The default is all. One without a match raises.
            op: Only the nodes of this operator, such as "FullyConnected".

        >>> import mxjax
        >>> [layer.name for layer in mxjax.load(mxjax.demo.PREFIX).layers(op="Convolution")]
        ['conv1', 'conv2']
        """
        nodes = roles.find_nodes(self.graph, patterns, op)
        with self._architecture.shape_mode():
            return layers.describe(nodes, self._architecture.weights_behind, self.params | self.state)

    def select_params(self, *patterns: str) -> dict[str, Array]:
        """The part of `params` with these names, or that matches these patterns. One without a match raises.

        >>> import mxjax
        >>> list(mxjax.load(mxjax.demo.PREFIX).select_params("conv*_weight"))
        ['conv1_weight', 'conv2_weight']
        """
        return {name: self.params[name] for name in layers.matching(patterns, self.params, "no parameter")}

    def __repr__(self) -> str:
        inputs = listed([*self.input_names, *(f"[{name}]" for name in self.label_names)])
        count = sum(getattr(array, "size", 0) for array in self.params.values())
        missing = f", {len(self.missing_weights)} weights missing" if self.missing_weights else ""
        return f"<Model ({inputs}) -> ({listed(self.output_names)}), {count:,} parameters{missing}>"

    # Running

    def __call__(self, /, *arrays: Any, **inputs: Any) -> list[Array]:
        """Predict. Returns a list of outputs.

        Inputs go by name, or in the order of `input_names`. They are cast to the dtypes that the graph wants,
        and moved to the device of the weights.

        >>> import mxjax
        >>> (probabilities,) = mxjax.load(mxjax.demo.PREFIX)(data=mxjax.demo.samples().data)
        >>> probabilities.shape
        (10, 10)
        """
        architecture, weights = self._architecture, self.params | self.state
        if arrays:
            inputs = architecture.named(arrays, inputs)
        program, names, draws = architecture.plan(inputs)
        if is_tracing() and any(isinstance(x, Tracer) for x in jax.tree.leaves((inputs, weights))):
            require(
                not draws, "this graph draws random numbers, so under a JAX trace use apply(..., key=key)"
            )
            return self.apply(self.params, self.state, inputs)[0]
        home = self._home()
        device = placement.only_device(home)
        for name, value in inputs.items():
            rule = self._types[name]
            if type(value) is not np.ndarray or value.dtype not in rule.accepted:
                with working_on(device):
                    value = rule.convert(value)
            # The caller may refill a NumPy array while XLA, or a result that is a view, still reads it.
            inputs[name] = placement.beside(value.copy() if isinstance(value, np.ndarray) else value, home)
        given = weights | inputs
        key = np.frombuffer(secrets.token_bytes(8), np.uint32) if draws else None
        on_cpu, target = placement.whereabouts([*inputs.values(), home])
        try:
            with architecture.shape_mode(), working_on(device):
                result = program.run(
                    [given[name] for name in names], ANY_CPU if on_cpu else ANYWHERE, key=key
                )
            return [to_device(x, target) if is_on_host(x) else x for x in result.outputs]
        except MXNetError as error:
            raise self._explained(error, {name: x.shape for name, x in inputs.items()}) from error

    def compile(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, Any] | None = None) -> None:
        """Compile prediction now, so that calls on such inputs run in XLA from the first, and never wait.

        Args:
            shapes: The shape of each input.
            dtypes: The inputs that will not come in the dtype that the graph wants, such as integer indices.

        >>> import mxjax
        >>> model = mxjax.load(mxjax.demo.PREFIX, outputs="conv1")
        >>> model.compile({"data": (1, 1, 8, 8)})
        """
        require_mapping("shapes", shapes)
        self._architecture.plan(shapes)
        check_known("dtypes", dtypes or {}, set(shapes), set())
        dtypes = {name: self._types[name].dtype for name in shapes} | dict(dtypes or {})
        with execution("compiled"):
            jax.block_until_ready(self(**{name: np.ones(shapes[name], dtypes[name]) for name in shapes}))

    def apply(
        self,
        params: Mapping[str, Any],
        state: Mapping[str, Any],
        inputs: Mapping[str, Any],
        *,
        training: bool = False,
        key: Array | None = None,
        use_running_average: bool = False,
    ) -> tuple[list[Array], dict[str, Array]]:
        """A pure function for `jax.jit`, `jax.vmap` and `jax.grad`. Returns the outputs and the new state.

        A loss head without its label has its true derivative; with the label, it has MXNet's, which ignores
        the cotangent.

        Args:
            params: Arrays with the names and shapes of the model's `params`.
            state: Likewise for `state`.
            inputs: An array for each of `input_names`, and for any of `label_names`.
            training: Turns on dropout, and makes BatchNorm use the batch's statistics and move its own.
            key: A JAX key, for samplers and for dropout in training.
            use_running_average: Keeps BatchNorm as in prediction, even in training.

        >>> import jax, mxjax
        >>> model, images = mxjax.load(mxjax.demo.PREFIX, outputs="conv1"), mxjax.demo.samples().data
        >>> total = lambda params: model.apply(params, model.state, {"data": images})[0][0].sum()
        >>> jax.grad(total)(model.params)["conv1_weight"].shape == model.params["conv1_weight"].shape
        True
        """
        predicting = NONE_PREDICTING
        if training and use_running_average:
            found = self._architecture.layers.items()
            predicting = Predicting(
                averaging=frozenset(name for name, x in found if layers.has_statistics(x))
            )
        return self._apply(params, state, inputs, training, key, predicting)

    def _apply(
        self,
        params: Mapping[str, Any],
        state: Mapping[str, Any],
        inputs: Mapping[str, Any],
        training: bool,
        key: Array | None,
        predicting: Predicting,
    ) -> tuple[list[Array], dict[str, Array]]:
        fork.require_xla("Model.apply")
        if key is not None and self.graph.takes_key:
            require_key(key)
        given = values.like("params", params, self.params) | values.like("state", state, self.state)
        require_mapping("inputs", inputs)
        program, names, _ = self._architecture.plan(inputs, predicting)
        types = self._architecture.input_types({name: array.dtype.name for name, array in given.items()})
        home = given.get(placement.leader(given))
        inputs = {name: values.for_caller(types[name].convert(x), home) for name, x in inputs.items()}
        given.update(inputs)
        try:
            with self._architecture.shape_mode():
                outputs, updates = program.apply([given[name] for name in names], training=training, key=key)
        except MXNetError as error:
            raise self._explained(error, {name: x.shape for name, x in inputs.items()}) from error
        given.update({names[position]: array for position, array in updates.items()})
        return outputs, {name: given[name] for name in state}

    # Other models

    def replace(
        self, *, params: Mapping[str, Any] | None = None, state: Mapping[str, Any] | None = None
    ) -> "Model":
        """This model with new values for some or all weights. It reuses the compiled programs.

        The new values join the others on their device, unless they replace all of `params` and are committed
        to another, which the model then moves to.

        Args:
            params: Arrays by name, in the shapes of those that they replace.
            state: Likewise, for the moving statistics.

        >>> import mxjax
        >>> model = mxjax.load(mxjax.demo.PREFIX)
        >>> doubled = model.replace(params={"conv1_weight": 2 * model.params["conv1_weight"]})
        >>> bool((doubled.params["conv1_weight"] == 2 * model.params["conv1_weight"]).all())
        True
        """
        params, state = ({} if part is None else part for part in (params, state))
        require_mapping("params", params)
        require_mapping("state", state)
        home = self._home()
        buffers = map(placement.buffer_of, params.values())
        moves = params.keys() >= self.params.keys() and any(x is not None and x.committed for x in buffers)
        if not moves:
            params, state = placement.gathered(params, home), placement.gathered(state, home)
        with values.made_on(placement.only_device(home)):
            model = Model.__new__(Model)._fill(
                self.graph,
                {**self.params, **params},
                {**self.state, **state},
                self.tuned,
                self.input_names,
                self._architecture,
            )
        check_shapes(model.params | model.state, self.params | self.state)
        device = placement.only_device(home)
        return (
            model.to(device) if device and not moves and not placement.only_device(model._home()) else model
        )

    def to(self, device: Any) -> "Model":
        """This model with its weights on a device, where it then runs.

        Args:
            device: A `jax.Device`, a context such as `mxjax.gpu(1)`, a name such as "cpu", "gpu(1)" or
                "tpu", or a sharding for every weight.

        >>> import mxjax
        >>> mxjax.load(mxjax.demo.PREFIX).to(mxjax.cpu()).device.platform
        'cpu'
        """
        target = placement.as_device(device)
        require(self.params or self.state, "a model without weights runs where its inputs are; move those")
        parts = (
            {name: to_device(x, target) for name, x in part.items()} for part in (self.params, self.state)
        )
        return assembled(self._architecture, parts)

    def select(self, *names: str) -> "Model":
        """The part of the model that ends at some inner outputs.

        Args:
            names: Outputs (`fc1_output`), nodes (`fc1`), or patterns (`"relu*"`) of either.

        >>> import mxjax
        >>> mxjax.load(mxjax.demo.PREFIX).select("conv?", "embedding").output_names
        ('conv1_output', 'conv2_output', 'embedding_output')
        """
        return self._on_graph(roles.find_outputs(self.graph, names))

    def start_from(self, *names: str) -> "Model":
        """The part of the model that follows some inner outputs, which become its first inputs.

        An input of this model stays if the outputs still need it, as through a skip connection.

        Args:
            names: As for `select`. Each new input has its output's name.

        >>> import mxjax
        >>> model, images = mxjax.load(mxjax.demo.PREFIX), mxjax.demo.samples().data
        >>> head = model.start_from("embedding")
        >>> head.input_names
        ('embedding_output',)
        >>> head(*model.select("embedding")(images))[0].argmax(axis=1).tolist()
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
        """
        entries, graph = roles.find_outputs(self.graph, names).outputs, self.graph
        known = {name: rule.dtype.name for name, rule in self._types.items()} | self._dtypes
        dtypes = infer_dtypes(graph, {node: known[node.name] for node in graph.variables}, "float32")
        cut = surgery.starting_from(graph, {entry: dtypes[entry] for entry in entries})
        read = set(roles.variable_names(cut))
        nodes = {entry.node for entry in entries if entry.name in read}
        idle = [entry.name for entry in entries if entry.node not in nodes]
        require(not idle, f"the outputs would not depend on {listed(idle)}, as they start from a later one")
        return self._on_graph(cut, order=[entry.name for entry in entries])

    def replace_layers(
        self,
        layers: str | Sequence[str],
        function: Callable[..., Any],
        params: Mapping[str, Any] | Callable[[LayerInfo], Mapping[str, Any]] | None = None,
    ) -> "Model":
        """This model with a JAX function in place of some layers.

        The result runs and trains like any model. MXNet's files cannot hold the function, so `save` raises.

        Args:
            layers: A node's name or a pattern, or several.
            function: It is called with the layer's inputs in order, its weights included, and returns an
                array for each of the layer's outputs. Those may have other shapes, and are cast to the
                layer's dtypes. It also gets `training` and `key` if it has parameters of these names.
            params: New weights, which `function` gets as keywords: a dict of arrays, or a function from a
                `LayerInfo` to one. Each layer has its own, called `<layer>_<keyword>`.

        >>> import jax, mxjax
        >>> model = mxjax.load(mxjax.demo.PREFIX)
        >>> scaled = model.replace_layers("relu*", lambda x, gain: gain * jax.nn.gelu(x), {"gain": 1.0})
        >>> list(scaled.select_params("*_gain"))
        ['relu1_gain', 'relu2_gain']
        """
        patterns = list(layers) if isinstance(layers, Iterable) and not isinstance(layers, str) else [layers]
        require(patterns, "name at least one layer")
        taken, arrays = set(roles.variable_names(self.graph)), dict[str, Any]()
        is_wide = "float64" in self._dtypes.values()
        names: dict[Node, dict[str, str]] = {}
        for node, info in zip(roles.find_nodes(self.graph, patterns), self.layers(*patterns)):
            given = params(info) if callable(params) else {} if params is None else params
            require_mapping("params", given)
            names[node] = {keyword: f"{node.name}_{keyword}" for keyword in given}
            for keyword, name in names[node].items():
                require(name not in taken, f"the graph has a variable called {name!r} already")
                array = values.as_array(given[keyword], f"weight {name!r}")
                is_default = array.dtype == "float64" and not is_wide
                arrays[name] = values.cast(array, np.dtype("float32")) if is_default else array
        return self._on_graph(surgery.with_function(self.graph, function, names), arrays)

    def with_head(
        self,
        head: Callable[..., Any],
        key: Array,
        input_shapes: Mapping[str, Sequence[int]],
        *,
        initializer: Any = "xavier",
    ) -> "Model":
        """This model followed by new layers, with new weights. Use `select` first to drop an old head.

        Args:
            head: A function from a `Symbol` for each output to a `Symbol` or a list of them, or a Gluon
                `HybridBlock`, which keeps the weights that it has.
            key, input_shapes, initializer: As for `mxjax.initialize`.

        >>> import jax, mxjax
        >>> body = mxjax.load(mxjax.demo.PREFIX).select("embedding")
        >>> head = lambda x: mxjax.sym.FullyConnected(x, num_hidden=2, name="parity")
        >>> body.with_head(head, jax.random.key(0), {"data": (1, 1, 8, 8)}).params["parity_weight"].shape
        (2, 32)
        """
        require(callable(head), f"head must be a function of symbols or a block, not {head!r:.60}")
        with self._architecture.shape_mode():
            try:
                result = head(*self.symbol)
            except TypeError as error:
                raise MXNetError(
                    f"head gets a Symbol, not an array, for each of {listed(self.output_names)}: {error}"
                ) from error
            parts: list[Any] = [
                getattr(x, "handle", x) for x in (result if isinstance(result, list | tuple) else [result])
            ]
            require(all(isinstance(x, Graph) for x in parts), f"head must return symbols, not {result!r:.60}")
            graph = Graph(tuple(entry for part in parts for entry in part.outputs))
            own = {node.name: node for node in self.graph.variables}
            old = set(self.graph.variables)
            twice = [node.name for node in graph.variables if node.name in own and node not in old]
            require(not twice, f"the model has {listed(twice)} already; give the head's layers other names")
            weights = getattr(head, "_weights_by_name", dict)() | self.params | self.state
            weights = {name: weights[name] for name in roles.variable_names(graph) if name in weights}
            made = new_weights.complete(graph, key, input_shapes, initializer, weights)
        return self._on_graph(graph, {name: x for name, x in made.items() if name not in self._dtypes})

    # Storing

    def save(self, prefix: PathLike, epoch: int = 0) -> None:
        """Write a checkpoint that MXNet 1.9.1 loads.

        A graph with operators of NumPy mode is written in that mode, and MXNet loads it after `npx.set_np()`.

        Args:
            prefix: The files are `<prefix>-symbol.json` and `<prefix>-<epoch>.params`.
            epoch: The number in the second name.

        >>> import os, tempfile, mxjax
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mxjax.load(mxjax.demo.PREFIX).save(f"{folder}/copy", epoch=3)
        ...     sorted(os.listdir(folder))
        ['copy-0003.params', 'copy-symbol.json']
        """
        parts = (("arg", self.params), ("aux", self.state))
        arrays = {
            f"{kind}:{name}": array._record() if isinstance(array, Sparse) else array
            for kind, part in parts
            for name, array in part.items()
        }
        is_numpy = self.graph.has_numpy_shapes
        text = to_numpy_mode_json(self.graph) if is_numpy else to_json(self.graph)
        checkpoints.save(prefix, epoch, text, arrays, numpy_shapes=is_numpy)

    def __getstate__(self) -> dict[str, Any]:
        """With NumPy's arrays, as JAX's lose 64 bits on the way. They come back on the default device."""
        params, state = ({name: to_host(x) for name, x in part.items()} for part in (self.params, self.state))
        return {"architecture": self._architecture, "params": params, "state": state}

    def __setstate__(self, stored: Mapping[str, Any]) -> None:
        self._architecture = stored["architecture"]
        self.params, self.state = (
            {name: to_device(x, None) for name, x in stored[part].items()} for part in ("params", "state")
        )

    def __copy__(self) -> "Model":
        return self._with_attributes(vars(self) | {"params": dict(self.params), "state": dict(self.state)})

    def __deepcopy__(self, memo: dict[int, Any]) -> "Model":
        with jax.enable_x64(True):
            return self._with_attributes(copy.deepcopy(vars(self), memo))

    # Its own workings

    def _with_attributes(self, attributes: Mapping[str, Any]) -> "Model":
        model = object.__new__(type(self))
        vars(model).update(attributes)
        return model

    @functools.cached_property
    def _dtypes(self) -> dict[str, str]:
        return {name: array.dtype.name for name, array in (self.params | self.state).items()}

    @functools.cached_property
    def _types(self) -> dict[str, values.InputType]:
        return self._architecture.input_types(self._dtypes)

    @functools.cached_property
    def _leader(self) -> str:
        return placement.leader(self.params | self.state)

    def _home(self) -> Any:
        """The weight that says where the model runs, or None."""
        return self.params.get(self._leader, self.state.get(self._leader))

    def _on_graph(
        self, graph: Graph, added: Mapping[str, Any] | None = None, order: Sequence[str] = ()
    ) -> "Model":
        """Another graph with these weights, and any new ones on the same device."""
        home = self._home()
        with values.made_on(placement.only_device(home)):
            weights = self.params | self.state | placement.gathered(added or {}, home)
            return from_weights(graph, weights, tuned=self.tuned, order=(*order, *self.input_names))

    def _explained(self, error: MXNetError, shapes: Mapping[str, Shape]) -> MXNetError:
        return self._architecture.explained(error, self.params | self.state, shapes)


def assembled(architecture: Architecture, parts: Any) -> Model:
    """A model without any checks, as JAX also builds pytrees of things that are no arrays."""
    model = Model.__new__(Model)
    model._architecture, (model.params, model.state) = architecture, parts
    return model


def _flatten(model: Model) -> tuple[tuple[Any, ...], Any]:
    """A model is a constant to a Flax module that holds it, unless it is wrapped in `nnx.data`.

    Flax refuses a static attribute that has arrays as leaves, so its check is shown none.
    """
    if tree_caller(sys._getframe()) == NNX_ATTRIBUTES_MODULE:
        return (), model
    return (model.params, model.state), model._architecture


_KEYS = jax.tree_util.GetAttrKey("params"), jax.tree_util.GetAttrKey("state")
jax.tree_util.register_pytree_with_keys(
    Model,
    lambda model: (list(zip(_KEYS, (model.params, model.state))), model._architecture),
    lambda static, parts: assembled(static, parts) if parts else static,
    _flatten,
)


def infer_types(model: Model, input_shapes: Mapping[str, Shape]) -> Types:
    """All that follows from a model's weights, its declared shapes, and the shapes of some inputs."""
    try:
        return model._architecture.infer(model.params | model.state, input_shapes)
    except MXNetError as error:
        raise model._explained(error, input_shapes) from error


def from_weights(
    graph: Graph, weights: Mapping[str, Any], *, tuned: bool = True, order: Sequence[str] = ()
) -> Model:
    """A model with those of `weights` that the graph uses. The inputs named in `order` come first."""
    stateful = roles.state_names(graph)
    used = [name for name in roles.variable_names(graph) if name in weights]
    params = {name: weights[name] for name in used if name not in stateful}
    state = {name: weights[name] for name in used if name in stateful}
    return Model.__new__(Model)._fill(graph, params, state, tuned, order)
