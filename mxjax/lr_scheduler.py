"""Learning-rate schedules. Calling one with the number of updates so far gives the rate."""

import itertools
import logging
import math

from mxjax.base import BadValueError

__all__ = ["LRScheduler", "FactorScheduler", "MultiFactorScheduler", "PolyScheduler", "CosineScheduler"]


class LRScheduler:
    """The base of schedules. A subclass defines `__call__`.

    For the first `warmup_steps` updates, the rate rises from `warmup_begin_lr` to `base_lr` ("linear")
    or stays at `warmup_begin_lr` ("constant").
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
    """Multiply `base_lr` by `factor` after every `step` updates, down to `stop_factor_lr`."""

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
    """Multiply `base_lr` by `factor` after each of the updates listed in `step`."""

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
    """Fall from `base_lr` to `final_lr` at update `max_update`, as `(1 - progress) ** pwr`."""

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
    """Fall from `base_lr` to `final_lr` at update `max_update`, along half a cosine wave."""

    def _height(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
