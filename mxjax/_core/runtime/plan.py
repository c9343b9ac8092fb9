"""One graph at one set of input types, with the programs that XLA compiles for it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core import determinism, jax_compat
from mxjax._core.arrays import Array, Shape, as_key, dtype_name
from mxjax._core.graph import tuning
from mxjax._core.graph.inference import Types, fill_inferred_shapes, has_64_bits, infer, is_open
from mxjax._core.graph.lowering import Result, evaluate
from mxjax._core.graph.nodes import Entry, Graph, Node
from mxjax._core.graph.passes.expansion import expand, expands, inline_subgraphs
from mxjax._core.kernels.platforms import for_cpu, plain_lax
from mxjax._core.runtime import gradients
from mxjax._core.runtime.compiling import Compiled
from mxjax._core.runtime.devices import Device, committed, to_device, to_host, working_on
from mxjax._core.runtime.meshes import on_any_mesh
from mxjax._core.runtime.prediction import Prediction, Prepared
from mxjax._core.runtime.remat import evaluate_with_remat, gains_by_layers
from mxjax._core.runtime.residuals import Residuals, Reusing, Spare

LARGE_GRAPH = 100
"""With more nodes, compiling frees enough memory to be worth handing back to the system."""


class Plan:
    """Nothing is worked out before it is asked for, as a graph that runs in NumPy needs none of it.

    Each function takes one value for each of the graph's variables, and gives the outputs and then the new
    value or None for each variable in `state`. `needed` are the variables that want a gradient.
    """

    def __init__(
        self,
        graph: Graph,
        given: Sequence[tuple[Shape, Any]],
        weights: frozenset[int],
        state: Sequence[int],
        training: bool,
        tuned: bool,
        needed: Sequence[bool] | None,
    ) -> None:
        self._original, self._given, self._weights, self._state = graph, given, weights, state
        self.variables, self.training, self.tuned, self._needed = graph.variables, training, tuned, needed
        self._compiled: dict[tuple[object, ...], Any] = {}
        self._is_trusting = True

    @functools.cached_property
    def _original_types(self) -> Types:
        return self._infer(self._original)

    def _infer(self, graph: Graph) -> Types:
        shapes = {node: shape for node, (shape, _) in zip(self.variables, self._given)}
        return infer(
            graph, shapes, {node: dtype_name(dtype) for node, (_, dtype) in zip(self.variables, self._given)}
        )

    @functools.cached_property
    def graph(self) -> Graph:
        """The graph, with its creation nodes' open shapes filled in, and its composite nodes expanded."""
        graph = inline_subgraphs(self._original)
        if any(map(is_open, graph.nodes)):
            graph = fill_inferred_shapes(graph, self._infer(graph))
        return expand(graph, self._infer(graph)) if any(map(expands, graph.nodes)) else graph

    @functools.cached_property
    def types(self) -> Types:
        return self._original_types if self.graph is self._original else self._infer(self.graph)

    @functools.cached_property
    def _wrt(self) -> set[Node]:
        return {node for node, need in zip(self.variables, self._needed or ()) if need}

    @functools.cached_property
    def has_integer_gradients(self) -> bool:
        """Whether a gradient passes through an integer, as MXNet's do and JAX's do not. Indices have none."""
        dtypes, reached = self.types.dtypes, set(self.graph.backward_order(self._wrt))
        integers = {name for name in set(dtypes.values()) if jnp.issubdtype(jnp.dtype(name), jnp.integer)}
        for node in self.graph.nodes if integers else ():
            if (operator := node.operator) and operator.integer_gradients and not node.subgraphs:
                inputs = {dtypes[entry] for entry in node.inputs if entry.node in reached}
                outputs = {dtypes[entry] for entry in node.outputs}
                if inputs and integers & (inputs | outputs if operator.casts else inputs & outputs):
                    return True
        return any(entry.node in self._wrt and dtypes[entry] in integers for entry in self.graph.outputs)

    @functools.cached_property
    def _transformable(self) -> Graph:
        return tuning.for_transformation(self.graph, self.types) if self.tuned else self.graph

    def evaluate(
        self, values: Sequence[Any], key: Any, remat: bool = False, graph: Graph | None = None
    ) -> Result:
        """With `remat`, a gradient keeps less of this pass, and computes the rest again."""
        graph, run = graph or self._transformable, evaluate_with_remat if remat else evaluate
        order = None if self._needed is None else self._transformable.backward_order(self._wrt)
        given, key = dict(zip(self.variables, values)), as_key(key)
        outputs, updates = run(graph, given, training=self.training, key=key, order=order)
        return Result(outputs, {i: updates[node] for i, node in enumerate(self.variables) if node in updates})

    def _flat(self, result: Result) -> list[Any]:
        return [*result.outputs, *map(result.updates.get, self._state)]

    def traceable(self, values: list[Any], key: Any) -> list[Any]:
        """Run under a transformation, where JAX refuses compiler options."""

        def apply(values: Sequence[Any], key: Any) -> Result:
            if self.tuned:
                return self.evaluate(values, key, gains_by_layers(self._transformable))
            with plain_lax():
                return self.evaluate(values, key)

        return self._flat(self._once(("traceable",), lambda: jax.jit(on_any_mesh(apply)))(values, key))

    def run(self, values: list[Any], key: Any, device: Device, prepared: Prepared) -> list[Any]:
        target, on_one_cpu = self._whereabouts(values, device)
        with working_on(target):
            if self.training or not self.tuned:
                forward = self._once(
                    ("forward", on_one_cpu),
                    lambda: self._compile(self._jit(on_any_mesh(self.evaluate), on_one_cpu)),
                )
                result = forward(values, key)
            else:
                result = self._predict(values, key, prepared, on_one_cpu)
        return committed(self._flat(result), device.jax_device)

    def _predict(self, values: list[Any], key: Any, prepared: Prepared, on_one_cpu: bool) -> Result:
        """The quickest program trusts its data to be finite. Once that proves wrong, another takes over."""
        # A NumPy array may change in place, so only JAX's count as fixed.
        fixed = frozenset(i for i in self._weights if type(values[i]) is not np.ndarray)
        kind, count = (fixed, on_one_cpu, self._is_trusting), len(self._original.outputs)
        outputs, updates = self._once(("prediction", *kind), lambda: self._prediction(*kind))(
            values, key, prepared
        )
        if all(np.isfinite(to_host(check)) for check in outputs[count:]):
            return Result(outputs[:count], updates)
        self._is_trusting = False
        return self._predict(values, key, prepared, on_one_cpu)

    def _prediction(self, fixed: frozenset[int], on_one_cpu: bool, trusting: bool) -> Compiled:
        @functools.cache
        def prediction() -> Prediction:
            nodes = [self.variables[i] for i in fixed]
            split, chunks = tuning.for_prediction(self.graph, self.types, nodes, on_one_cpu, trusting)
            jit = functools.partial(self._jit, on_one_cpu=on_one_cpu, purpose="prediction")
            return Prediction(split, chunks, self.variables, jit, on_one_cpu)

        return self._compile(
            lambda values, key, prepared: prediction().run(
                values, prepared.of(prediction(), values, fixed), key
            )
        )

    def run_with_pullback(
        self, values: list[Any], key: Any, device: Device, spare: Spare
    ) -> tuple[list[Any], Callable[[Sequence[Any]], list[Any]]]:
        """The results, and a function from a cotangent or None for each output to the gradients."""
        programs: Any = functools.partial(_without_spare, self._forward), self._backward
        target = home = None
        if not jax_compat.is_tracing():
            target, on_one_cpu = self._whereabouts(values, device)
            home = device.jax_device
            with working_on(target):
                kind = target if on_one_cpu else None, on_one_cpu
                programs = self._once(("differentiated", *kind), lambda: self._differentiated(*kind))
        forward, backward = programs
        with working_on(target):
            result, saved = forward(values, key, spare)

        def pullback(cotangents: Sequence[Any]) -> list[Any]:
            given = list(cotangents)
            if home is not None:  # as JAX would compile again for NumPy's
                given = [to_device(x, home) if type(x) is np.ndarray else x for x in given]
            with working_on(target):
                found = backward(saved, values, given)
            return committed([found.get(i) for i in range(len(values))], home)

        return committed(self._flat(result), home), pullback

    def _differentiated(self, target: Any, on_one_cpu: bool) -> tuple[Compiled, Compiled]:
        """From (values, key, spare) to (result, saved), and from (saved, values, cotangents) to gradients."""
        jit = functools.partial(self._jit, on_one_cpu=on_one_cpu)
        forward: Any = (
            Reusing(self._forward, jit, target)
            if on_one_cpu and target is not None
            else functools.partial(_without_spare, jit(self._forward))
        )
        return self._compile(forward), self._compile(jit(self._backward, purpose="backward"), "gradient of ")

    def _forward(self, values: Sequence[Any], key: Any) -> tuple[Result, Residuals]:
        graph = self._transformable
        # JAX would skip a loss that no cotangent reaches.
        losses = [Entry(n) for n in graph.nodes if n.operator and n.operator.starts_gradient(n.settings)]
        whole = Graph((*graph.outputs, *(entry for entry in losses if entry not in graph.outputs)))

        def run(given: list[Any]) -> tuple[Sequence[Any], Result]:
            outputs, updates = self.evaluate(given, key, self.tuned, whole)
            return outputs, Result(outputs[: len(graph.outputs)], updates)

        result, pullback = gradients.vjp(run, values, self._needed or ())
        return result, Residuals.of(pullback, values)

    @staticmethod
    def _backward(saved: Residuals, values: Sequence[Any], cotangents: Sequence[Any]) -> Any:
        return gradients.pull_back(saved.pullback(values), cotangents)

    def _once(self, key: tuple[object, ...], build: Callable[[], Any]) -> Any:
        return self._compiled.get(key) or self._compiled.setdefault(key, build())

    def _compile(self, function: Callable[..., Any], prefix: str = "") -> Compiled:
        name = f"{prefix}graph of {self._original.outputs[0].name}"
        x64 = has_64_bits(self.graph, self.types.dtypes.values())
        return Compiled(name, function, x64, is_large=len(self.graph.nodes) > LARGE_GRAPH)

    def _jit(
        self,
        function: Callable[..., Any],
        on_one_cpu: bool,
        purpose: tuning.Purpose = "forward",
        is_outermost: bool = True,
        **settings: Any,
    ) -> Any:
        @functools.wraps(function)
        def on_known_platform(*arguments: Any) -> Any:
            with for_cpu(on_one_cpu or jax_compat.default_is_cpu()):
                return function(*arguments)

        if not is_outermost:  # which alone may have options
            return jax.jit(on_known_platform)
        options = tuning.cpu_options(self.graph, purpose) if on_one_cpu and self.tuned else {}
        return jax.jit(
            on_known_platform, compiler_options=options | determinism.compiler_options(), **settings
        )

    def _whereabouts(self, values: Sequence[Any], device: Device) -> tuple[Any, bool]:
        """The call's one device, if known, and whether it runs on one CPU. One weight speaks for all."""
        some = [values[i] for i in self._telling if isinstance(values[i], Array)]
        devices = {d for x in [x for x in some if x.committed] or some for d in x.sharding.device_set}
        if len(devices) > 1:
            return None, False
        target = device.jax_device or next(iter(devices), None)
        return target, target.platform == "cpu" if target else jax_compat.default_is_cpu()

    @functools.cached_property
    def _telling(self) -> list[int]:
        others = (i for i in range(len(self.variables)) if i not in self._weights)
        return [*sorted(self._weights)[:1], *others][:4]


def _without_spare(forward: Callable[..., Any], values: Sequence[Any], key: Any, _spare: Spare) -> Any:
    return forward(values, key)
