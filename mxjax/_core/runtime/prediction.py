"""The programs that a graph tuned for prediction compiles to."""

import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, as_key
from mxjax._core.cache import Cache
from mxjax._core.graph.lowering import Result, evaluate
from mxjax._core.graph.nodes import Graph, Node
from mxjax._core.graph.passes.chunks import Chunks
from mxjax._core.graph.passes.weights import Split, structure
from mxjax._core.kernels.platforms import for_cpu
from mxjax._core.runtime.backends import without_float_warnings
from mxjax._core.runtime.devices import to_device, to_host, wait_for
from mxjax._core.runtime.meshes import on_any_mesh
from mxjax._core.runtime.threads import OnThreads

TURNS_IN_NUMPY = 8
"""So many sets of weights are prepared in NumPy, as compiling for that takes as long as some ten of them."""


class Prediction:
    """`prepare` works on the weights alone, and `run` takes its results."""

    def __init__(
        self,
        split: Split,
        chunks: Chunks,
        variables: Sequence[Node],
        jit: Callable[[Any], Any],
        on_one_cpu: bool,
    ) -> None:
        position = {node: i for i, node in enumerate(variables)}
        cut = len(chunks.results)
        early, late = Graph(split.main.outputs[:cut]), Graph(split.main.outputs[cut:])
        shared = [node for node in early.variables if node not in chunks.batched]

        def prepare(weights: Sequence[Array]) -> list[Any]:
            return evaluate(split.prepare, dict(zip(split.prepare.variables, weights)))[0]

        def run_chunk(samples: Sequence[Array], weights: Sequence[Any]) -> Result:
            given = dict(zip((*chunks.batched, *shared), (*samples, *weights)))
            return Result(evaluate(early, given)[0], {})

        def run(values: Sequence[Any], key: Array | None) -> Result:
            outputs, updates = evaluate(late, dict(zip(late.variables, values)), key=as_key(key))
            return Result(outputs, {position[node]: x for node, x in updates.items()})

        self.recipe = frozenset([structure(split.prepare)])
        """Equal for predictions that can share prepared weights. A frozenset remembers its hash."""
        self._has_work, self._function = bool(split.prepared), prepare
        self._turns_in_numpy = TURNS_IN_NUMPY if on_one_cpu else 0
        self._traces = Cache(2)
        self._prepare, self._run = jax.jit(prepare), jit(on_any_mesh(run))
        self._run_chunks, self._samples = OnThreads(jit(on_any_mesh(run_chunk))), chunks.samples
        known = {node: i for i, node in enumerate((*variables, *split.prepared, *chunks.results))}
        self._weights, self._batched, self._shared, self._used = (
            [known[node] for node in nodes]
            for nodes in (split.prepare.variables, chunks.batched, shared, late.variables)
        )

    def prepare(self, values: Sequence[Any]) -> list[Any]:
        if not self._has_work:
            return []
        weights = [values[i] for i in self._weights]
        if self._turns_in_numpy > 0 and weights:
            self._turns_in_numpy -= 1
            if (prepared := self._prepare_in_numpy(weights)) is not None:
                return prepared
        return self._prepare(weights)

    def _prepare_in_numpy(self, weights: Sequence[Array]) -> list[Any] | None:
        arrays = list(map(to_host, weights))
        run = self._traces.obtain(jax_compat.x64_is_on(), self._trace_for_numpy, arrays)
        if run is None:
            return None
        results, tree = jax.tree.flatten(without_float_warnings().run(run, (), *arrays))
        (device,) = weights[0].devices()
        for i, result in enumerate(results):  # one at a time, so that few are in memory twice
            results[i] = wait_for(to_device(result, device))
        return jax.tree.unflatten(tree, results)

    def _trace_for_numpy(self, arrays: Sequence[Any]) -> Callable[..., Any] | None:
        from mxjax._core.interpreter import Interpreter  # many programs never need it

        with for_cpu(True):
            return Interpreter(lambda _, *given: self._function(given)).specialize((), arrays)

    def run(self, values: Sequence[Any], prepared: Sequence[Any], key: Array | None) -> Result:
        known = [*values, *prepared]
        if self._batched:
            starts = range(0, len(known[self._batched[0]]), self._samples)
            chunks = [[known[i][start : start + self._samples] for i in self._batched] for start in starts]
            results = self._run_chunks(chunks, [known[i] for i in self._shared])
            known += zip(*(result.outputs for result in results))
        return self._run([known[i] for i in self._used], key)


class Prepared:
    """The prepared weights of one graph. Its predictions share them, for as long as the weights last."""

    def __init__(self) -> None:
        self._kept: tuple[list[weakref.ref[Array]], Cache] = [], Cache(1)

    def of(self, prediction: Prediction, values: Sequence[Any], fixed: Collection[int]) -> list[Any]:
        sources, prepared = self._kept
        if len(sources) != len(fixed) or any(source() is not values[i] for source, i in zip(sources, fixed)):
            sources, prepared = self._kept = [weakref.ref(values[i]) for i in fixed], Cache(1)
        return prepared.obtain(prediction.recipe, prediction.prepare, values)
