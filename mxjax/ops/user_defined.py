"""`Custom`, the operator whose work is done by a user's Python code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from mxjax._core import jax_compat
from mxjax._core.arrays import Array, is_float
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Rule
from mxjax._core.scopes import loss_scale, loss_scaled
from mxjax._core.sparse.arrays import dense_of
from mxjax.ops.identities import gradientmultiplier

Pullback = Callable[[Sequence[Array]], Sequence[Array]]


@dataclass(frozen=True)
class Definition:
    """A user's operator, with its attributes set. Its inputs are the arguments, then the auxiliary states."""

    arguments: tuple[str, ...]
    auxiliary: tuple[str, ...]
    outputs: tuple[str, ...]
    loss_head: bool
    shapes: Rule
    dtypes: Rule
    run: Callable[[Sequence[Array], bool], tuple[Sequence[Array], Pullback]]
    """From the inputs and the mode: the outputs and new states, and the arguments' gradient function."""
    storage: Callable[[Sequence[str]], Sequence[str] | None] = lambda stypes: None
    """From the inputs' storage types, the outputs'. None if it works on dense arrays."""


_registered: dict[str, Callable[[tuple[tuple[str, str], ...]], Definition]] = {}


def register(op_type: str, define: Callable[[tuple[tuple[str, str], ...]], Definition]) -> None:
    """Make a user's operator known. `define` takes the attributes other than `op_type`."""
    _registered[op_type] = define


def definition(settings: Settings) -> Definition:
    """The registered custom operator that `op_type` names, made with the other attributes."""
    op_type = settings["op_type"]
    require(op_type in _registered, f"no custom operator {op_type!r} is registered; use mx.operator.register")
    return _registered[op_type](tuple(item for item in settings.items() if item[0] != "op_type"))


def _input_names(settings: Settings, count: int = 0) -> tuple[str, ...]:
    return (*definition(settings).arguments, *definition(settings).auxiliary)


def _run_once(inputs: Sequence[Any], settings: Settings, training: bool) -> tuple[Sequence[Any], Any]:
    chosen = definition(settings)
    results, pullback = chosen.run(inputs, training)
    return results, lambda cotangents: [*pullback(cotangents), *[None] * len(chosen.auxiliary)]


@operator(
    "Custom",
    inputs=_input_names,
    outputs=lambda settings: definition(settings).outputs,
    state=lambda settings: range(len(definition(settings).arguments), len(_input_names(settings))),
    shapes=lambda inputs, outputs, settings: definition(settings).shapes(inputs, outputs, settings),
    dtypes=lambda inputs, outputs, settings: definition(settings).dtypes(inputs, outputs, settings),
    storage=lambda stypes, settings: definition(settings).storage(stypes),
    host=lambda settings: True,
    vjp=_run_once,
    ignores_cotangent=lambda settings: definition(settings).loss_head,
)
@jax_compat.without_upgrades("custom_vjp3")  # which traces the function even under `grad` alone
def custom(*data: Array, op_type: str, training: bool = False, **attributes: str) -> tuple[Array, ...]:
    """Run the operator that `mxjax.operator.register(op_type)` registered, with these attributes.

    It has a reverse-mode gradient, but needs concrete arrays, and so cannot be under `jit` or `vmap`.

    Args:
        *data: The operator's arguments, and then its auxiliary states.
        op_type: The name under which it was registered.
        training: The `is_train` that its `forward` gets.
        **attributes: Passed as strings to the constructor of its `CustomOpProp`.

    Returns:
        Its outputs, in the shapes that its `infer_shape` gives, and then the new auxiliary states.
    """
    chosen = definition({"op_type": op_type, **attributes})

    def forward(*inputs: Array) -> tuple[tuple[Array, ...], Any]:
        traced = any(isinstance(x, jax_compat.Tracer) for x in jax.tree.leaves(inputs))
        require(not traced, f"{op_type!r} runs Python code on concrete arrays, so not under jit or vmap")
        results, pullback = chosen.run(inputs, training)
        return tuple(jax.tree.map(jnp.asarray, results)), jax.tree_util.Partial(
            lambda cotangents: gradients(pullback, results, cotangents)
        )

    def gradients(
        pullback: Pullback, results: Sequence[Array], cotangents: Sequence[Array]
    ) -> tuple[Any, ...]:
        pairs = zip(cotangents, results[: len(chosen.outputs)])
        found = pullback([cotangent if is_float(x) else jnp.zeros_like(x) for cotangent, x in pairs])
        return (
            *(jnp.asarray(dense_of(x)) if is_float(x) else None for x in found),
            *[None] * len(chosen.auxiliary),
        )

    function = jax.custom_vjp(lambda *inputs: forward(*inputs)[0])
    function.defvjp(forward, lambda backward, cotangents: backward(cotangents))
    if chosen.loss_head and loss_scale.value is not None:
        factor, count = loss_scaled(jnp.ones((), "float32")), len(chosen.arguments)
        data = (
            *(gradientmultiplier(x, scalar=factor) if is_float(x) else x for x in data[:count]),
            *data[count:],
        )
    return function(*data)
