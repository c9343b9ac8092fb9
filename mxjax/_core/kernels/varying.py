"""Loops and branches that pass the checks of `jax.shard_map`.

There an array's type lists the mesh axes along which it differs between devices. A loop's carry, and both
results of a branch, must have one type, so these mark as varying what any step makes so.
Outside `shard_map` they are plain calls of `lax`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, Shape
from mxjax._core.jax_compat import manual_axes, varying_axes

Axes = frozenset[Any]


def _vary(array: Any, axes: Axes) -> Any:
    missing = axes - varying_axes(array)
    return (
        lax.pcast(array, tuple(x for x in manual_axes() if x in missing), to="varying") if missing else array
    )


def _axes_of(tree: Any) -> Axes:
    return frozenset().union(*map(varying_axes, jax.tree.leaves(tree)))


def vary_like(tree: Any, *others: Any) -> Any:
    """`tree`, with each array marked as varying along every axis along which one of `others` does."""
    if not manual_axes():
        return tree
    axes = _axes_of(others)
    return jax.tree.map(lambda x: _vary(x, axes), tree)


def vary_together(*arrays: Any) -> tuple[Any, ...]:
    return vary_like(arrays, arrays)


def example(shape: Shape, dtype: Any, like: Array) -> Any:
    """An argument for `jax.linear_transpose`, which varies as `like` does."""
    return (
        vary_like(jnp.zeros(shape, dtype), like) if varying_axes(like) else jax.ShapeDtypeStruct(shape, dtype)
    )


def _result_axes(function: Callable[..., Any], *arguments: Any) -> list[Axes]:
    return list(map(varying_axes, jax.make_jaxpr(function)(*arguments).out_avals))


def _vary_each(tree: Any, axes: Sequence[Axes]) -> Any:
    """Leaves past the end of `axes` stay, so that `lax` reports a mismatch of structures."""
    leaves, structure = jax.tree.flatten(tree)
    return jax.tree.unflatten(structure, [*map(_vary, leaves, axes), *leaves[len(axes) :]])


def _settled(carry: Any, step: Callable[[Any], Any]) -> Any:
    """`carry`, varying as it does after any number of steps."""
    while True:
        before = list(map(varying_axes, jax.tree.leaves(carry)))
        carry = _vary_each(carry, _result_axes(step, carry))
        if before == list(map(varying_axes, jax.tree.leaves(carry))):
            return carry


def _as_varying_as(new: Any, old: Any) -> Any:
    return _vary_each(new, list(map(varying_axes, jax.tree.leaves(old))))


def scan(step: Callable[[Any, Any], Any], start: Any, rows: Any, reverse: bool = False) -> tuple[Any, Any]:
    if not manual_axes():
        return lax.scan(step, start, rows, reverse=reverse)

    def typed(carry: Any, row: Any) -> tuple[Any, Any]:
        new, outputs = step(carry, row)
        return _as_varying_as(new, carry), outputs

    row = jax.tree.map(lambda x: vary_like(jnp.zeros(x.shape[1:], x.dtype), x), rows)
    return lax.scan(typed, _settled(start, lambda carry: step(carry, row)[0]), rows, reverse=reverse)


def while_loop(test: Callable[[Any], Any], step: Callable[[Any], Any], start: Any) -> Any:
    if not manual_axes():
        return lax.while_loop(test, step, start)
    start = _settled(start, lambda carry: vary_like(step(carry), test(carry)))
    return lax.while_loop(test, lambda carry: _as_varying_as(step(carry), carry), start)


def fori_loop(lower: Any, upper: Any, step: Callable[[Any, Any], Any], start: Any) -> Any:
    if not manual_axes():
        return lax.fori_loop(lower, upper, step, start)
    start = _settled(vary_like(start, lower, upper), lambda carry: step(jnp.asarray(lower), carry))
    return lax.fori_loop(lower, upper, lambda i, carry: _as_varying_as(step(i, carry), carry), start)


def cond(test: Array, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if not manual_axes():
        return lax.cond(test, if_true, if_false)
    axes = [a | b | varying_axes(test) for a, b in zip(_result_axes(if_true), _result_axes(if_false))]
    return lax.cond(test, lambda: _vary_each(if_true(), axes), lambda: _vary_each(if_false(), axes))
