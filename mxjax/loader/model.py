"""A graph together with its weights."""

import contextlib
import re
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from mxjax._core.arrays import Array, Shape, from_caller, real_dtype
from mxjax._core.errors import MXNetError, listed, require, suggestion
from mxjax._core.formats import checkpoints
from mxjax._core.formats.files import PathLike
from mxjax._core.graph.inference import Types, declared_shape, infer
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.serialization import to_json, to_numpy_mode_json
from mxjax._core.operator.rules import merge
from mxjax._core.runtime import fork
from mxjax._core.runtime.backends import execution
from mxjax._core.runtime.devices import ANY_CPU, ANYWHERE, is_on_host, to_device
from mxjax._core.runtime.program import Program
from mxjax._core.scopes import numpy_shapes
from mxjax._core.sparse.arrays import Sparse
from mxjax._core.sparse.indices import is_concrete
from mxjax.loader import roles, values

__all__ = ["Model"]


class _Plan(NamedTuple):
    """The program for one choice of labels, and the name of each value that it takes."""

    program: Program
    names: tuple[str, ...]
    draws: bool


class Model:
    """A graph with its weights. Call it to predict, or use the pure `apply` under JAX's transformations.

    `params` (what is learned) and `state` (moving statistics) are dicts of JAX arrays by variable
    name, in MXNet's shapes. Every other variable is given in each call:

    - `input_names` are needed.
    - `label_names` only feed loss heads, and are optional.
    - `missing_weights` look like weights, but the model has no values for them.
    """

    def __init__(
        self,
        graph: Graph,
        params: Mapping[str, Any],
        state: Mapping[str, Any] | None = None,
        *,
        tuned: bool = True,
    ) -> None:
        require(isinstance(graph, Graph), f"Model takes a Graph, not {type(graph).__name__}; use mxjax.load")
        state = {} if state is None else state
        names, stateful = roles.variable_names(graph), roles.state_names(graph)
        _check_known("params", params, {name for name in names if name not in stateful}, stateful)
        _check_known("state", state, stateful, set(names))
        weights = values.device_weights(graph, {**params, **state})

        self.graph, self.tuned = graph, tuned
        self.params: dict[str, Array] = {name: weights[name] for name in names if name in params}
        self.state: dict[str, Array] = {name: weights[name] for name in names if name in state}
        self.output_names = tuple(entry.name for entry in graph.outputs)
        self.label_names = tuple(name for name in roles.label_names(graph) if name not in weights)
        not_inputs = {*weights, *self.label_names}
        self.missing_weights = tuple(name for name in roles.weight_names(graph) if name not in not_inputs)
        not_inputs.update(self.missing_weights)
        self.input_names = _in_call_order([name for name in names if name not in not_inputs])

        self._dtypes = {name: array.dtype.name for name, array in weights.items()}
        self._types = values.input_types(graph, self._dtypes)
        self._plans: dict[frozenset[str], _Plan] = {}

    def __call__(self, /, *arrays: Any, **inputs: Any) -> list[Array]:
        """Predict. Returns a list of outputs.

        Inputs go by name, or in the order of `input_names`. They are cast to the dtypes that the graph wants.
        """
        if arrays:
            inputs = self._named(arrays, inputs)
        program, names, draws = self._plan(inputs)
        traced = False
        for name, value in inputs.items():
            rule = self._types[name]
            if type(value) is not np.ndarray or value.dtype not in rule.accepted:
                value = rule.convert(value)
                traced = traced or not is_concrete(value)
            # The caller may refill a NumPy array while XLA, or a result that is a view, still reads it.
            inputs[name] = value.copy() if isinstance(value, np.ndarray) else value
        given = {**self.params, **self.state, **inputs}
        if traced:
            require(
                not draws, "this graph draws random numbers, so under a JAX trace use apply(..., key=key)"
            )
            return self.apply(self.params, self.state, inputs)[0]
        key = np.frombuffer(secrets.token_bytes(8), np.uint32) if draws else None
        arguments = [given[name] for name in names]
        on_cpu, target = values.whereabouts(arguments, program.weights)
        try:
            with self._shape_mode():
                outputs = program.run(arguments, ANY_CPU if on_cpu else ANYWHERE, key=key).outputs
            return [to_device(x, target) if is_on_host(x) else x for x in outputs]
        except MXNetError as error:
            raise self._explained(error, {name: x.shape for name, x in inputs.items()}) from error

    def compile(self, shapes: Mapping[str, Shape], dtypes: Mapping[str, Any] | None = None) -> None:
        """Compile prediction for inputs of these shapes now, so that no later call waits for that.

        Calls on such inputs then run in XLA from the first. `dtypes` names the inputs that will not be given
        in the dtype that the graph wants, such as integer indices.
        """
        _require_mapping("shapes", shapes)
        self._plan(shapes)
        _check_known("dtypes", dtypes or {}, set(shapes), set())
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
    ) -> tuple[list[Array], dict[str, Array]]:
        """A pure function for `jax.jit`, `jax.vmap` and `jax.grad`. Returns the outputs and new state.

        `key` is needed for samplers, and for dropout in training. A loss head without its label has
        its true derivative; with the label, it has MXNet's, which ignores the cotangent.
        """
        fork.require_xla("Model.apply")
        given = {**_like("params", params, self.params), **_like("state", state, self.state)}
        _require_mapping("inputs", inputs)
        program, names, _ = self._plan(inputs)
        dtypes = {name: array.dtype.name for name, array in given.items()}
        types = self._types if dtypes == self._dtypes else values.input_types(self.graph, dtypes)
        inputs = {name: _for_caller(types[name].convert(value)) for name, value in inputs.items()}
        given.update(inputs)
        try:
            with self._shape_mode():
                outputs, updates = program.apply([given[name] for name in names], training=training, key=key)
        except MXNetError as error:
            raise self._explained(error, {name: x.shape for name, x in inputs.items()}) from error
        given.update({names[position]: array for position, array in updates.items()})
        return outputs, {name: given[name] for name in state}

    def replace(
        self, *, params: Mapping[str, Any] | None = None, state: Mapping[str, Any] | None = None
    ) -> "Model":
        """This model with new values for some or all weights. It reuses the compiled programs."""
        params, state = ({} if part is None else part for part in (params, state))
        _require_mapping("params", params)
        _require_mapping("state", state)
        model = Model(self.graph, {**self.params, **params}, {**self.state, **state}, tuned=self.tuned)
        _check_shapes(model.params | model.state, self.params | self.state)
        if model._dtypes.keys() == self._dtypes.keys():
            model._plans = self._plans
        return model

    def select(self, *names: str) -> "Model":
        """The part of the model that ends at these inner outputs (`fc1_output`) or nodes (`fc1`)."""
        graph = roles.find_outputs(self.graph, names)
        return from_weights(graph, self.params | self.state, tuned=self.tuned)

    def save(self, prefix: PathLike, epoch: int = 0) -> None:
        """Write `<prefix>-symbol.json` and `<prefix>-<epoch>.params`, which MXNet 1.9.1 loads.

        A graph with operators of NumPy mode is written in that mode, and MXNet loads it after `npx.set_np()`.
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

    def __repr__(self) -> str:
        inputs = listed([*self.input_names, *(f"[{name}]" for name in self.label_names)])
        count = sum(array.size for array in self.params.values())
        missing = f", {len(self.missing_weights)} weights missing" if self.missing_weights else ""
        return f"<Model ({inputs}) -> ({listed(self.output_names)}), {count:,} parameters{missing}>"

    def _shape_mode(self) -> contextlib.AbstractContextManager[Any]:
        """NumPy's shapes for a graph of NumPy mode, whose classic operators then give 0-d results too."""
        return numpy_shapes(True) if self.graph.has_numpy_shapes else contextlib.nullcontext()

    def _named(self, arrays: tuple[Any, ...], inputs: dict[str, Any]) -> dict[str, Any]:
        names = self.input_names + self.label_names
        if len(arrays) > len(names):
            raise MXNetError(f"got {len(arrays)} inputs, but the model takes {len(names)}: {listed(names)}")
        named = dict(zip(names, arrays))
        if twice := named.keys() & inputs.keys():
            raise MXNetError(f"input {min(twice)!r} is given both by position and by name")
        return named | inputs

    def _plan(self, inputs: Mapping[str, Any]) -> _Plan:
        given = frozenset(inputs)
        if given not in self._plans:
            self._check_input_names(given)
            graph = roles.without_labels(self.graph, set(self.label_names) - given)
            names = tuple(node.name for node in graph.variables)
            weights = [i for i, name in enumerate(names) if name in self._dtypes]
            program = Program(graph, weights=weights, tuned=self.tuned)
            self._plans[given] = _Plan(program, names, graph.needs_key(training=False))
        return self._plans[given]

    def _check_input_names(self, given: frozenset[str]) -> None:
        takes = f"the model's inputs are {listed(self.input_names) or 'none'}"
        if self.label_names:
            takes += f", and optionally {listed(self.label_names)}"
        for name in sorted(given - self._types.keys(), key=str):
            require(name not in self._dtypes, f"{name!r} is a weight, not an input; change it with replace()")
            raise MXNetError(f"the graph does not use an input called {name!r}: {takes}")
        weights = [name for name in self.missing_weights if name not in given]
        require(
            not weights, f"the graph needs weights that are missing from the checkpoint: {listed(weights)}"
        )
        missing = [name for name in self.input_names if name not in given]
        require(not missing, f"no value is given for {listed(missing)}: {takes}")

    def _explained(self, error: MXNetError, shapes: Mapping[str, Shape]) -> MXNetError:
        """Blame the weights if they contradict the graph by themselves, and otherwise name the inputs."""
        try:
            implied = _infer(self, dict.fromkeys(self._types)).shapes
        except MXNetError as own:
            return MXNetError(f"the graph and its weights cannot run on any input: {own}")
        wanted = {node.name: implied[Entry(node)] for node in self.graph.variables}
        described = []
        for name, shape in shapes.items():
            try:
                merge(shape, wanted[name], f"input {name!r}")
            except MXNetError as mismatch:
                return MXNetError(f"{mismatch}: {error}")
            described.append(f"{name!r} of shape {shape}")
        return MXNetError(f"the model cannot run on input {listed(described)}: {error}") if shapes else error


def infer_types(model: Model, input_shapes: Mapping[str, Shape]) -> Types:
    """All that follows from a model's weights, its declared shapes, and the shapes of some inputs."""
    try:
        return _infer(model, input_shapes)
    except MXNetError as error:
        raise model._explained(error, input_shapes) from error


def _infer(model: Model, input_shapes: Mapping[str, Shape | None]) -> Types:
    """An input whose shape is None ignores what the graph declares: the weights alone decide."""
    weights = {name: array.shape for name, array in (model.params | model.state).items()}
    given = {**weights, **input_shapes}
    shapes: dict[Node, Shape | None] = {}
    if not any(input_shapes.values()):
        shapes.update(roles.channel_hints(model.graph, weights))
    for node in model.graph.variables:
        if shape := given[node.name] if node.name in given else declared_shape(node):
            shapes[node] = shape
        else:
            shapes.setdefault(node, shape)
    dtypes = {node: model._dtypes[node.name] for node in model.graph.variables if node.name in weights}
    with model._shape_mode():
        return infer(model.graph, shapes, dtypes)


def from_weights(graph: Graph, weights: Mapping[str, Any], *, tuned: bool = True) -> Model:
    """A model with those of `weights` that the graph uses, sorted into parameters and state."""
    stateful = roles.state_names(graph)
    used = [name for name in roles.variable_names(graph) if name in weights]
    params = {name: weights[name] for name in used if name not in stateful}
    return Model(graph, params, {name: weights[name] for name in used if name in stateful}, tuned=tuned)


def _in_call_order(names: list[str]) -> tuple[str, ...]:
    """Gluon calls a block's arguments data0, data1 and so on, whichever the graph reads first."""
    numbered = all(re.fullmatch(r"data[0-9]{1,4}", name) for name in names)
    return tuple(sorted(names, key=lambda name: int(name[4:])) if numbered else names)


def _require_mapping(what: str, given: Any) -> None:
    require(
        isinstance(given, Mapping), f"{what} must be a dict of arrays by name, not {type(given).__name__}"
    )


def _check_known(what: str, given: Mapping[str, Any], known: set[str], elsewhere: set[str]) -> None:
    _require_mapping(what, given)
    for name in given:
        if name not in known:
            other = "state" if what == "params" else "params"
            hint = f"; it belongs in {other}" if name in elsewhere else suggestion(name, known)
            raise MXNetError(f"{what} has the unknown name {name!r}{hint}")


def _check_shapes(given: Mapping[str, Array], own: Mapping[str, Array]) -> None:
    for name, array in own.items():
        shape = given[name].shape
        if shape != array.shape:
            raise MXNetError(f"weight {name!r} has shape {shape}, but the model needs {array.shape}")


def _like(what: str, given: Mapping[str, Any], own: Mapping[str, Array]) -> dict[str, Array]:
    """`given` as JAX arrays, after checking that it has the names and shapes of `own`."""
    _check_known(what, given, set(own), set())
    missing = [name for name in own if name not in given]
    require(not missing, f"{what} lacks {listed(missing)}")
    arrays = {name: _for_caller(values.as_array(given[name], f"weight {name!r}")) for name in own}
    _check_shapes(arrays, own)
    return arrays


def _for_caller(array: Any) -> Any:
    """A JAX array that has 64 bits only if the caller has `jax_enable_x64` on."""
    if isinstance(array, Sparse):
        return array.astype(array.dtype)
    return from_caller(array, real_dtype(array.dtype))
