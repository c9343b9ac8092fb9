"""Callbacks for `fit`: checkpoints at the end of an epoch, and log lines at the end of a batch."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from mxjax._core.formats.files import PathLike
from mxjax.module.checkpoints import save_checkpoint

__all__ = [
    "module_checkpoint",
    "do_checkpoint",
    "log_train_metric",
    "Speedometer",
    "ProgressBar",
    "LogValidationMetricsCallback",
]


def module_checkpoint(
    mod: Any, prefix: PathLike, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """A callback that calls `mod.save_checkpoint` every `period` epochs."""

    def save(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % max(1, int(period)) == 0:
            mod.save_checkpoint(prefix, iter_no + 1, save_optimizer_states)

    return save


def do_checkpoint(prefix: PathLike, period: int = 1) -> Callable[..., None]:
    """A callback that saves the symbol and parameters that it is given, every `period` epochs."""

    def save(iter_no: int, sym: Any, arg: Any, aux: Any) -> None:
        if (iter_no + 1) % max(1, int(period)) == 0:
            save_checkpoint(prefix, iter_no + 1, sym, arg, aux)

    return save


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[Any], None]:
    """A callback that logs the metric every `period` batches, and with `auto_reset` starts it afresh."""

    def report(param: Any) -> None:
        if param.nbatch % period == 0 and param.eval_metric is not None:
            for name, value in param.eval_metric.get_name_value():
                logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, name, value)
            if auto_reset:
                param.eval_metric.reset_local()

    return report


class Speedometer:
    """Log the speed and the metric every `frequent` batches, and with `auto_reset` start it afresh."""

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self.init, self.tic, self.last_count = False, 0.0, 0

    def __call__(self, param: Any) -> None:
        starting = not self.init or param.nbatch < self.last_count
        self.init, self.last_count = True, param.nbatch
        if not starting:
            if param.nbatch % self.frequent:
                return
            elapsed = time.time() - self.tic
            self._report(param, self.frequent * self.batch_size / elapsed if elapsed else math.inf)
        self.tic = time.time()

    def _report(self, param: Any, speed: float) -> None:
        epoch, last, metric = param.epoch, param.nbatch, param.eval_metric
        if metric is None:
            logging.info("Iter[%d] Batch [%d]\tSpeed: %.2f samples/sec", epoch, last, speed)
            return
        values = "".join(f"\t{name}={float(value):f}" for name, value in metric.get_name_value())
        first = last - self.frequent if self.auto_reset else 0
        logging.info("Epoch[%d] Batch [%d-%d]\tSpeed: %.2f samples/sec%s", epoch, first, last, speed, values)
        if self.auto_reset:
            metric.reset_local()


class ProgressBar:
    """Log a bar of `length` characters that fills over `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: Any) -> None:
        bar = "=" * round(self.bar_len * param.nbatch / self.total)
        logging.info("[%s] %s%%\r", bar.ljust(self.bar_len, "-"), math.ceil(100 * param.nbatch / self.total))


class LogValidationMetricsCallback:
    """Log the metric at the end of an evaluation."""

    def __call__(self, param: Any) -> None:
        for name, value in param.eval_metric.get_name_value() if param.eval_metric else ():
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, name, value)
