"""The first form of `lr_scheduler`."""

from mxjax.base import BadValueError

__all__ = ["FactorScheduler", "LearningRateScheduler"]


class LearningRateScheduler:
    """Called with the number of an update, a subclass gives its learning rate."""

    def __init__(self) -> None:
        self.base_lr = 0.01

    def __call__(self, iteration: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class FactorScheduler(LearningRateScheduler):
    """Multiplies `base_lr` by `factor` every `step` updates."""

    def __init__(self, step: int, factor: float = 0.1) -> None:
        super().__init__()
        if step < 1 or factor >= 1:
            raise BadValueError(f"step must be at least 1 and factor below 1, not {step} and {factor}")
        self.step, self.factor = step, factor

    def __call__(self, iteration: int) -> float:
        return self.base_lr * self.factor ** (iteration // self.step)
