"""One graph at one set of input types and in one mode, with the functions that JAX compiles for it."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from mxjax._core.arrays import Array, Shape, convert
from mxjax._core.graph import tuning
from mxjax._core.graph.inference import fill_inferred_shapes, infer, infer_dtypes
from mxjax._core.graph.lowering import Result, evaluate
from mxjax._core.graph.nodes import Graph, Node
from mxjax._core.kernels.platforms import for_cpu
from mxjax._core.runtime import integers
from mxjax._core.runtime.meshes import on_any_mesh
from mxjax._core.runtime.prediction import Prediction
from mxjax._core.runtime.remat import evaluate_with_remat, gains_by_layers


class Plan:
    """Each function here takes one value for each of the graph's variables."""

    def __init__(self, graph: Graph, given: Sequence[tuple[Shape, str]], training: bool, tuned: bool) -> None:
        self.variables, self.training, self.tuned = graph.variables, training, tuned
        shapes = {node: shape for node, (shape, _) in zip(self.variables, given)}
        dtypes = {node: dtype for node, (_, dtype) in zip(self.variables, given)}
        self.types = infer(graph, shapes, dtypes)
        self.graph = fill_inferred_shapes(graph, self.types)
        if self.graph.outputs != graph.outputs:
            self.types = infer(self.graph, shapes, dtypes)
        self.needs_64_bits = has_64_bits(self.graph, self.types.dtypes.values())
        self.traceable = jax.jit(on_any_mesh(self._apply))
        """For use under a transformation, where JAX refuses compiler options."""
        self._compiled: dict[tuple[object, ...], Any] = {}

    @functools.cached_property
    def _transformable(self) -> Graph:
        return tuning.for_transformation(self.graph, self.types) if self.tuned else self.graph

    def evaluate(self, values: Sequence[Any], key: Array | None, sparingly: bool = False) -> Result:
        """With `sparingly`, a gradient keeps less of this pass, and computes the rest again."""
        given, run = dict(zip(self.variables, values)), evaluate_with_remat if sparingly else evaluate
        return self._result(*run(self._transformable, given, training=self.training, key=key))

    def _apply(self, values: Sequence[Any], key: Array | None) -> Result:
        return self.evaluate(values, key, sparingly=gains_by_layers(self._transformable))

    def _result(self, outputs: list[Any], updates: Mapping[Node, Any]) -> Result:
        return Result(outputs, {i: updates[node] for i, node in enumerate(self.variables) if node in updates})

    def _integer_vjp(
        self, values: Sequence[Any], wrt: Sequence[int], key: Array | None
    ) -> tuple[Result, Any]:
        """`vjp`, with integers taking part. The pullback is for `_integer_gradients`."""

        def of_chosen(chosen: list[Any]) -> tuple[list[Any], Result]:
            given = dict(zip(self.variables, values))
            for i, x in zip(wrt, chosen):
                if values[i].dtype != bool:
                    given[self.variables[i]] = x if _is_float(values[i]) else integers.Paired(values[i], x)
            outputs, updates = evaluate(
                self.graph, given, training=self.training, key=key, step=integers.call
            )
            floats = [x for x in map(integers.stand_in_of, outputs) if _is_float(x)]
            states = {node: integers.value_of(x) for node, x in updates.items()}
            return floats, self._result(list(map(integers.value_of, outputs)), states)

        chosen = [integers.as_float(values[i]) if values[i].dtype != bool else 0.0 for i in wrt]
        _, pullback, result = jax.vjp(of_chosen, chosen, has_aux=True)
        return result, pullback

    def _jit(
        self, function: Callable[..., Any], on_one_cpu: bool, purpose: tuning.Purpose = "forward"
    ) -> Any:
        @functools.wraps(function)
        def on_known_platform(*arguments: Any) -> Any:
            with for_cpu(on_one_cpu or jax.default_backend() == "cpu"):
                return function(*arguments)

        options = tuning.cpu_options(self.graph, purpose) if on_one_cpu and self.tuned else {}
        return jax.jit(on_known_platform, compiler_options=options)

    def once(self, key: tuple[object, ...], build: Callable[[], Any]) -> Any:
        if key not in self._compiled:
            self._compiled[key] = build()
        return self._compiled[key]

    def forward(self, on_one_cpu: bool) -> Callable[[Sequence[Any], Array | None], Result]:
        return self.once(("forward", on_one_cpu), lambda: self._jit(on_any_mesh(self.evaluate), on_one_cpu))

    def prediction(self, fixed: frozenset[int], on_one_cpu: bool) -> Prediction:
        def build() -> Prediction:
            split, chunks = tuning.for_prediction(
                self.graph, self.types, [self.variables[i] for i in fixed], on_one_cpu
            )
            return Prediction(
                split,
                chunks,
                self.variables,
                functools.partial(self._jit, on_one_cpu=on_one_cpu, purpose="prediction"),
            )

        return self.once(("prediction", fixed, on_one_cpu), build)

    def differentiated(self, wrt: tuple[int, ...], on_one_cpu: bool) -> tuple[Any, Any]:
        """Two functions: (values, key) to (result, saved), and (saved, values, cotangents) to gradients."""

        def has_integers() -> bool:
            return integers.has_integer_gradients(
                self.graph, self.types.dtypes, {self.variables[i] for i in wrt}
            )

        def forward(values: Sequence[Any], key: Array | None) -> tuple[Result, Any]:
            if has_integers():
                result, pullback = self._integer_vjp(values, wrt, key)
            else:
                run = functools.partial(self.evaluate, sparingly=self.tuned)
                result, pullback = vjp(run, values, wrt, key)
            leaves, tree = jax.tree.flatten(pullback)
            # Returning an input from jit would copy it, so backward gets those from the caller.
            given = {id(x): i for i, x in enumerate(jax.tree.leaves(values))}
            sources = [given.get(id(leaf)) for leaf in leaves]
            return result, (
                _Saved(tree, sources),
                [x for x, source in zip(leaves, sources) if source is None],
            )

        def backward(saved: Any, values: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
            layout, kept, given = saved[0], iter(saved[1]), jax.tree.leaves(values)
            leaves = [next(kept) if source is None else given[source] for source in layout.sources]
            finish = _integer_gradients if has_integers() else gradients
            return finish(jax.tree.unflatten(layout.tree, leaves), values, wrt, cotangents)

        return self.once(
            ("differentiated", wrt, on_one_cpu),
            lambda: (self._jit(forward, on_one_cpu), self._jit(backward, on_one_cpu, "backward")),
        )


@jax.tree_util.register_static
@dataclass(eq=False)
class _Saved:
    """How to rebuild a pullback: its tree, and for each leaf the input that it is, or None."""

    tree: Any
    sources: list[int | None]


def _is_float(x: Any) -> bool:
    return jnp.issubdtype(x.dtype, jnp.floating)


def vjp(
    function: Callable[[Sequence[Any], Array | None], Result],
    values: Sequence[Any],
    wrt: Collection[int],
    key: Array | None,
) -> tuple[Result, Any]:
    """`jax.vjp` of the floating-point outputs, with respect to the floating-point values in `wrt`."""

    def of_chosen(chosen: dict[int, Any]) -> tuple[dict[int, Any], Result]:
        result = function([chosen.get(i, x) for i, x in enumerate(values)], key)
        return {i: x for i, x in enumerate(result.outputs) if _is_float(x)}, result

    _, pullback, result = jax.vjp(
        of_chosen, {i: values[i] for i in wrt if _is_float(values[i])}, has_aux=True
    )
    return result, pullback


def gradients(
    pullback: Any, values: Sequence[Any], wrt: Sequence[int], cotangents: Sequence[Any]
) -> list[Any]:
    """Call a pullback from `vjp` with one cotangent for each output. An integer's gradient is zero."""
    (found,) = pullback({i: x for i, x in enumerate(cotangents) if _is_float(x)})
    return [found[i] if i in found else jnp.zeros_like(values[i]) for i in wrt]


def _integer_gradients(
    pullback: Any, values: Sequence[Any], wrt: Sequence[int], cotangents: Sequence[Any]
) -> list[Any]:
    (found,) = pullback([integers.as_float(x) for x in cotangents if x.dtype != bool])
    return [jnp.broadcast_to(convert(x, values[i].dtype), values[i].shape) for i, x in zip(wrt, found)]


def has_64_bits(graph: Graph, dtypes: Collection[str]) -> bool:
    inner = [inner for node in graph.nodes for inner in node.subgraphs]
    return any(dtype.endswith("64") for dtype in dtypes) or any(
        has_64_bits(body, infer_dtypes(body, {}, "float32").values()) for body in inner
    )
