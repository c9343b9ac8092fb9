"""Run a case on `mxjax.ops`, under `jax.jit` and `jax.vjp`."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

import mxjax.ops  # noqa: F401  (registers the operators)
from mxjax._core.operator.registry import find
from mxjax._core.scopes import numpy_shapes
from mxjax._parity.answers import Answers
from mxjax._parity.case import Case, head_gradient
from mxjax._parity.routes import Read


def needs_64_bits(case: Case) -> bool:
    operator = find(case.op)
    dtypes = [x.dtype.name for x in case.arrays()]
    return any(
        "64" in str(name) for name in [*dtypes, *operator.output_dtypes(dtypes, operator.parse(case.attrs))]
    )


def is_host_step(case: Case) -> bool:
    """Whether the call needs concrete values, and so cannot be compiled."""
    operator = find(case.op)
    return operator.is_host_step(operator.parse(case.attrs))


def as_function(case: Case) -> Callable[..., Sequence[Any]]:
    """The case as a function from its inputs to its outputs and new state."""
    operator = find(case.op)
    settings = operator.parse(case.attrs)

    def function(*inputs: Any) -> Sequence[Any]:
        with numpy_shapes(case.numpy_mode):
            return operator.call(inputs, settings, key=jax.random.key(0), training=case.train)

    return function


def run_with_ops(case: Case, read: Read = np.asarray) -> Answers:
    """It runs on JAX's default device."""
    operator, function = find(case.op), as_function(case)
    settings = operator.parse(case.attrs)
    count = len(operator.output_names(settings))

    def answer(*inputs: Any) -> tuple[Sequence[Any], dict[int, Any]]:
        def forward(chosen: dict[int, Any]) -> tuple[list[Any], Sequence[Any]]:
            results = function(*(chosen.get(i, x) for i, x in enumerate(inputs)))
            return [x for x in results[:count] if x.dtype.kind == "f"], results

        floats, pullback, results = jax.vjp(forward, {i: inputs[i] for i in case.wrt}, has_aux=True)
        return results, pullback([head_gradient(x.shape, x.dtype) for x in floats])[0]

    with jax.enable_x64(needs_64_bits(case)):
        run: Callable[..., Any] = answer if is_host_step(case) else jax.jit(answer)
        results, gradients = jax.tree.map(read, run(*map(jax.device_put, case.arrays())))
    answers = {f"output {i}": x for i, x in enumerate(results[:count])}
    answers |= {f"gradient {i}": x for i, x in gradients.items()}
    return answers | {f"state {i}": x for i, x in zip(operator.state_positions(settings), results[count:])}
