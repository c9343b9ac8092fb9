"""MXNet's learning-rate schedulers as Optax schedules, which `jit` can trace.

Optax gives a schedule the number of steps taken so far. MXNet counts the present one too.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.errors import require

__all__ = ["factor_schedule", "multi_factor_schedule", "poly_schedule", "cosine_schedule"]

Schedule = Callable[[Any], Array]
WarmupMode = Literal["linear", "constant"]


def _with_warmup(rate: Schedule, base_lr: float, steps: int, begin_lr: float, mode: WarmupMode) -> Schedule:
    require(mode in ("linear", "constant"), f"warmup_mode is linear or constant, not {mode!r}")
    require(steps >= 0, f"warmup_steps must not be negative, but is {steps}")
    slope = (base_lr - begin_lr) / steps if steps and mode == "linear" else 0

    def schedule(taken: Any) -> Array:
        number = jnp.asarray(taken, "int32") + 1
        return jnp.where(number < steps, begin_lr + slope * number, rate(number)).astype("float32")

    return schedule


def factor_schedule(
    step: int,
    factor: float = 1.0,
    stop_factor_lr: float = 1e-8,
    base_lr: float = 0.01,
    warmup_steps: int = 0,
    warmup_begin_lr: float = 0.0,
    warmup_mode: WarmupMode = "linear",
) -> Schedule:
    """Multiply the rate by `factor` after every `step` steps, down to `stop_factor_lr`.

    This is `lr_scheduler.FactorScheduler` for Optax, which counts the steps already taken: `schedule(n)` is
    the scheduler's rate at `n + 1`.

    Args:
        step: The number of steps between drops.
        factor: What the rate is multiplied by at each drop.
        stop_factor_lr: The rate below which it does not drop.
        base_lr: The rate after the warm-up, before any fall.
        warmup_steps: The number of the step at which the warm-up ends.
        warmup_begin_lr: The rate from which the warm-up starts.
        warmup_mode: "linear" rises to `base_lr`, and "constant" stays at `warmup_begin_lr`.

    Examples:
        >>> import mxjax.optax
        >>> schedule = mxjax.optax.factor_schedule(step=2, factor=0.5, base_lr=1.0)
        >>> [round(float(schedule(taken)), 3) for taken in range(5)]
        [1.0, 1.0, 0.5, 0.5, 0.25]
    """
    require(step >= 1, f"step must be at least 1, not {step}")

    def rate(number: Array) -> Array:
        drops = (number - 1) // step
        return jnp.where(drops > 0, jnp.maximum(base_lr * factor**drops, stop_factor_lr), base_lr)

    return _with_warmup(rate, base_lr, warmup_steps, warmup_begin_lr, warmup_mode)


def multi_factor_schedule(
    step: Sequence[int],
    factor: float = 1.0,
    base_lr: float = 0.01,
    warmup_steps: int = 0,
    warmup_begin_lr: float = 0.0,
    warmup_mode: WarmupMode = "linear",
) -> Schedule:
    """Multiply the rate by `factor` after each of the steps whose numbers are in `step`.

    This is `lr_scheduler.MultiFactorScheduler` for Optax, which counts the steps already taken: `schedule(n)`
    is the scheduler's rate at `n + 1`.

    Args:
        step: Increasing numbers of steps, from 1.
        factor: What the rate is multiplied by at each drop.
        base_lr: The rate after the warm-up, before any fall.
        warmup_steps: The number of the step at which the warm-up ends.
        warmup_begin_lr: The rate from which the warm-up starts.
        warmup_mode: "linear" rises to `base_lr`, and "constant" stays at `warmup_begin_lr`.

    Examples:
        >>> import mxjax.optax
        >>> schedule = mxjax.optax.multi_factor_schedule(step=[1, 4], factor=0.5, base_lr=1.0)
        >>> [round(float(schedule(taken)), 3) for taken in range(5)]
        [1.0, 0.5, 0.5, 0.5, 0.25]
    """
    require(all(a < b for a, b in zip([0, *step], step)), f"step must be positive and increasing, not {step}")

    def rate(number: Array) -> Array:
        return base_lr * factor ** jnp.sum(number > jnp.array(step, "int32"))

    return _with_warmup(rate, base_lr, warmup_steps, warmup_begin_lr, warmup_mode)


def _falling(
    curve: Schedule, max_update: int, base_lr: float, final_lr: float, warmup_steps: int
) -> Schedule:
    """`curve` goes from 1 to 0 as its argument goes from 0, at the end of the warm-up, to 1."""
    require(max_update > warmup_steps, f"max_update, {max_update}, must exceed warmup_steps, {warmup_steps}")
    span = max_update - warmup_steps
    return lambda number: (
        final_lr + (base_lr - final_lr) * curve(jnp.clip((number - warmup_steps) / span, 0, 1))
    )


def poly_schedule(
    max_update: int,
    base_lr: float = 0.01,
    pwr: float = 2,
    final_lr: float = 0.0,
    warmup_steps: int = 0,
    warmup_begin_lr: float = 0.0,
    warmup_mode: WarmupMode = "linear",
) -> Schedule:
    """Fall to `final_lr` at step `max_update`, as the part that remains to the power `pwr`.

    This is `lr_scheduler.PolyScheduler` for Optax, which counts the steps already taken: `schedule(n)` is the
    scheduler's rate at `n + 1`.

    Args:
        max_update: The number of the step at which the fall ends, counting the warm-up.
        base_lr: The rate after the warm-up, before any fall.
        pwr: The power: 1 falls in a straight line.
        final_lr: The rate from then on.
        warmup_steps: The number of the step at which the warm-up ends.
        warmup_begin_lr: The rate from which the warm-up starts.
        warmup_mode: "linear" rises to `base_lr`, and "constant" stays at `warmup_begin_lr`.

    Examples:
        >>> import mxjax.optax
        >>> schedule = mxjax.optax.poly_schedule(max_update=4, base_lr=1.0, pwr=1)
        >>> [round(float(schedule(taken)), 3) for taken in range(5)]
        [0.75, 0.5, 0.25, 0.0, 0.0]
    """
    rate = _falling(lambda done: (1 - done) ** pwr, max_update, base_lr, final_lr, warmup_steps)
    return _with_warmup(rate, base_lr, warmup_steps, warmup_begin_lr, warmup_mode)


def cosine_schedule(
    max_update: int,
    base_lr: float = 0.01,
    final_lr: float = 0.0,
    warmup_steps: int = 0,
    warmup_begin_lr: float = 0.0,
    warmup_mode: WarmupMode = "linear",
) -> Schedule:
    """Fall to `final_lr` at step `max_update`, along half a cosine.

    This is `lr_scheduler.CosineScheduler` for Optax, which counts the steps already taken: `schedule(n)` is
    the scheduler's rate at `n + 1`.

    Args:
        max_update: The number of the step at which the fall ends, counting the warm-up.
        base_lr: The rate after the warm-up, before any fall.
        final_lr: The rate from then on.
        warmup_steps: The number of the step at which the warm-up ends.
        warmup_begin_lr: The rate from which the warm-up starts.
        warmup_mode: "linear" rises to `base_lr`, and "constant" stays at `warmup_begin_lr`.

    Examples:
        >>> import mxjax.optax
        >>> schedule = mxjax.optax.cosine_schedule(max_update=4, base_lr=1.0)
        >>> [round(float(schedule(taken)), 3) for taken in range(5)]
        [0.854, 0.5, 0.146, 0.0, 0.0]
    """
    rate = _falling(
        lambda done: (1 + jnp.cos(jnp.pi * done)) / 2, max_update, base_lr, final_lr, warmup_steps
    )
    return _with_warmup(rate, base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
