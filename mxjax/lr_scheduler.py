"""Learning-rate schedules. Calling one with the number of updates so far gives the rate."""

import itertools
import logging
import math

from mxjax.base import BadValueError

__all__ = ["LRScheduler", "FactorScheduler", "MultiFactorScheduler", "PolyScheduler", "CosineScheduler"]


class LRScheduler:
    """The base of schedules. A subclass defines `__call__`.

    Give one to an optimizer as `lr_scheduler`. It is called with the number of the update, from 1, and
    returns the rate. It counts batches, not epochs.

    Args:
        base_lr: The rate after the warm-up, before any fall. An optimizer's `learning_rate` replaces it, but
            the warm-up still aims at the value given here.
        warmup_steps: The number of the update at which the warm-up ends.
        warmup_begin_lr: The rate from which the warm-up starts. It must not exceed `base_lr`.
        warmup_mode: "linear" rises to `base_lr`, and "constant" stays at `warmup_begin_lr`.

    Examples:
        >>> class Constant(mx.lr_scheduler.LRScheduler):
        ...     def __call__(self, update):
        ...         return self.get_warmup_lr(update) if update < self.warmup_steps else self.base_lr
        >>> schedule = Constant(base_lr=1.0, warmup_steps=4)
        >>> [schedule(update) for update in range(1, 6)]
        [0.25, 0.5, 0.75, 1.0, 1.0]
    """

    warmup_steps = 0  # schedules saved by early versions of MXNet have none

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if warmup_begin_lr > base_lr:
            raise BadValueError(f"warmup_begin_lr, {warmup_begin_lr}, must not exceed base_lr, {base_lr}")
        if warmup_steps < 0:
            raise BadValueError(f"warmup_steps must not be negative, but is {warmup_steps}")
        if warmup_mode not in ("linear", "constant"):
            raise BadValueError(f"warmup_mode must be 'linear' or 'constant', not {warmup_mode!r}")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr, self.warmup_mode = warmup_steps, warmup_begin_lr, warmup_mode

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate at an update within the warm-up."""
        if num_update >= self.warmup_steps:
            raise BadValueError(f"update {num_update} is past the {self.warmup_steps} steps of warm-up")
        rise = self.warmup_final_lr - self.warmup_begin_lr if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + rise * num_update / self.warmup_steps

    def __call__(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


def _check_decay(steps: list[int], factor: float) -> None:
    if not steps or steps[0] < 1 or any(a >= b for a, b in itertools.pairwise(steps)):
        raise BadValueError(f"steps must be at least 1, and increase, but are {steps}")
    if factor > 1:
        raise BadValueError(f"factor must be at most 1, not {factor}")


def _log_change(num_update: int, rate: float) -> None:
    logging.info("Update[%d]: Change learning rate to %0.5e", num_update, rate)


class FactorScheduler(LRScheduler):
    """Multiply `base_lr` by `factor` after every `step` updates, down to `stop_factor_lr`.

    It remembers its drops, so a call with an earlier number does not undo them. The other arguments are those
    of `LRScheduler`.

    Args:
        step: The number of updates between drops.
        factor: What the rate is multiplied by at each drop. It must be at most 1.
        stop_factor_lr: The rate below which it does not drop.

    Examples:
        >>> schedule = mx.lr_scheduler.FactorScheduler(step=2, factor=0.5, base_lr=1.0)
        >>> [round(schedule(update), 3) for update in range(1, 6)]
        [1.0, 1.0, 0.5, 0.5, 0.25]
    """

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        _check_decay([step], factor)
        self.step, self.factor, self.stop_factor_lr, self.count = step, factor, stop_factor_lr, 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        due = int((num_update - 1 - self.count) // self.step)
        if due > 0:
            self.count += due * self.step
            self.base_lr = max(self.base_lr * self.factor**due, self.stop_factor_lr)
            _log_change(num_update, self.base_lr)
        return self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiply `base_lr` by `factor` after each of the updates listed in `step`.

    It remembers its drops, so a call with an earlier number does not undo them. The other arguments are those
    of `LRScheduler`.

    Args:
        step: A list of increasing numbers of updates, from 1.
        factor: What the rate is multiplied by at each drop. It must be at most 1.

    Examples:
        >>> schedule = mx.lr_scheduler.MultiFactorScheduler(step=[1, 4], factor=0.5, base_lr=1.0)
        >>> [round(schedule(update), 3) for update in range(1, 6)]
        [1.0, 0.5, 0.5, 0.5, 0.25]
    """

    def __init__(
        self,
        step: list[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if not isinstance(step, list | tuple):
            raise BadValueError(f"step must be a list of update counts, not {step!r}")
        _check_decay(step, factor)
        self.step, self.factor, self.cur_step_ind, self.count = step, factor, 0, 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        for milestone in self.step[self.cur_step_ind :]:
            if milestone >= num_update:
                break
            self.count, self.cur_step_ind = milestone, self.cur_step_ind + 1
            self.base_lr *= self.factor
            _log_change(num_update, self.base_lr)
        return self.base_lr


class _Curve(LRScheduler):
    """A fall from `base_lr`, as given to the constructor, to `final_lr` at update `max_update`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if max_update < 1:
            raise BadValueError(f"max_update must be at least 1, not {max_update}")
        self.base_lr_orig, self.final_lr = base_lr, final_lr
        self.max_update, self.max_steps = max_update, max_update - warmup_steps

    def _height(self, progress: float) -> float:
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        if num_update <= self.max_update:
            progress = (num_update - self.warmup_steps) / self.max_steps if self.max_steps else 1
            self.base_lr = self.final_lr + (self.base_lr_orig - self.final_lr) * self._height(progress)
        return self.base_lr


class PolyScheduler(_Curve):
    """Falls along a power curve: `final_lr + (base_lr - final_lr) * (1 - progress)**pwr`.

    `progress` runs from 0 at the end of the warm-up to 1 at `max_update`. As in MXNet, the curve starts from
    the `base_lr` that is given here, whatever the optimizer's `learning_rate` is. The other arguments are
    those of `LRScheduler`.

    Args:
        max_update: The number of the update at which the fall ends, counting the warm-up.
        pwr: The power: 1 falls in a straight line.
        final_lr: The rate from then on.

    Examples:
        >>> schedule = mx.lr_scheduler.PolyScheduler(max_update=4, base_lr=1.0, pwr=1)
        >>> [round(schedule(update), 3) for update in range(1, 6)]
        [0.75, 0.5, 0.25, 0.0, 0.0]
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr

    def _height(self, progress: float) -> float:
        return (1 - progress) ** self.power


class CosineScheduler(_Curve):
    """Falls along half a cosine: `final_lr + (base_lr - final_lr) * (1 + cos(pi * progress)) / 2`.

    `progress` runs from 0 at the end of the warm-up to 1 at `max_update`. As in MXNet, the curve starts from
    the `base_lr` that is given here, whatever the optimizer's `learning_rate` is. The other arguments are
    those of `LRScheduler`.

    Args:
        max_update: The number of the update at which the fall ends, counting the warm-up.
        final_lr: The rate from then on.

    Examples:
        >>> schedule = mx.lr_scheduler.CosineScheduler(max_update=4, base_lr=1.0)
        >>> [round(schedule(update), 3) for update in range(1, 6)]
        [0.854, 0.5, 0.146, 0.0, 0.0]
    """

    def _height(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
