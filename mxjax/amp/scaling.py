"""Dynamic loss scaling, which keeps small gradients within float16's range."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp

from mxjax._core import jax_compat, scopes
from mxjax._core.arrays import Array, wide_float
from mxjax._core.errors import require

__all__ = ["LossScaler", "all_finite", "keep_if_finite"]

Tree = TypeVar("Tree")
SMALLEST_SCALE = 2.0**-24
"""A long run of NaN must not leave a scale of 0, from which there is no way back."""


def all_finite(tree: Any) -> Array:
    """Whether no array in a pytree holds an infinity or a NaN, as a boolean array."""
    return jnp.all(jnp.array([jnp.isfinite(x).all() for x in jax.tree.leaves(tree)], bool))


def keep_if_finite(grads: Any, new: Tree, old: Tree) -> Tree:
    """`new` if all of `grads` is finite, and else `old`. The choice is made on the device."""
    finite = all_finite(grads)
    return jax.tree.map(lambda after, before: jnp.where(finite, after, before), new, old)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LossScaler:
    """A loss scale and its schedule, as a pytree to carry through training steps. Make one with `create`.

    As in MXNet, the scale halves at each overflow, and doubles after `growth_interval` steps without one.
    """

    scale: Array
    good_steps: Array
    growth_interval: int = field(metadata={"static": True})
    max_scale: float = field(metadata={"static": True})

    @classmethod
    def create(
        cls, scale: float = 2.0**16, *, growth_interval: int = 2000, max_scale: float = 2.0**24
    ) -> Self:
        """A scaler that starts at `scale`."""
        require(0 < scale <= max_scale < math.inf, f"scale must be in (0, {max_scale}], not {scale}")
        require(growth_interval > 0, f"growth_interval must be positive, not {growth_interval}")
        return cls(jnp.asarray(scale, "float32"), jnp.zeros((), "int32"), growth_interval, max_scale)

    def value_and_grad(
        self,
        function: Callable[..., Any],
        *,
        has_aux: bool = False,
        transform: Callable[..., Any] = jax.value_and_grad,
    ) -> Callable[..., tuple[Any, Any]]:
        """Like `jax.value_and_grad`, with the backward pass run at the scale. The results are unscaled.

        Loss heads such as `SoftmaxOutput`, which ignore the cotangent, are scaled too. `transform`
        may be `nnx.value_and_grad`, or a `functools.partial` that sets `argnums`.
        """

        def scaled(*args: Any, **kwargs: Any) -> tuple[Array, Any]:
            traced = isinstance(self.scale, jax_compat.Tracer)
            with scopes.loss_scale(scopes.Traced(self.scale) if traced else float(self.scale)):
                result = function(*args, **kwargs)
            return (result[0] if has_aux else result) * self.scale, result

        def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
            (_, result), grads = transform(scaled, has_aux=True)(*args, **kwargs)
            return result, jax.tree.map(lambda x: x.astype(wide_float(x.dtype)) / self.scale, grads)

        return differentiated

    def adjust(self, grads: Any) -> "LossScaler":
        """The scaler for the step after the one that gave `grads`."""
        return advanced(self, all_finite(grads))

    def step(
        self, optimizer: Any, grads: Any, optimizer_state: Any, params: Tree
    ) -> tuple[Tree, Any, "LossScaler"]:
        """Apply an Optax `optimizer` unless `grads` overflowed. Returns params, its state and the scaler."""
        updates, new_state = optimizer.update(grads, optimizer_state, params)
        new_params = jax.tree.map(lambda x, update: (x + update).astype(x.dtype), params, updates)
        return *keep_if_finite(grads, (new_params, new_state), (params, optimizer_state)), self.adjust(grads)


def advanced(scaler: LossScaler, finite: Any, xp: Any = jnp) -> LossScaler:
    """The scaler after a step whose gradients were `finite`, or not. `xp` may be NumPy."""
    grows = scaler.good_steps + 1 >= scaler.growth_interval
    scale = xp.where(finite, xp.where(grows, scaler.scale * 2, scaler.scale), scaler.scale / 2)
    return dataclasses.replace(
        scaler,
        scale=xp.clip(scale, SMALLEST_SCALE, scaler.max_scale),
        good_steps=xp.where(finite & ~grows, scaler.good_steps + 1, 0),
    )
