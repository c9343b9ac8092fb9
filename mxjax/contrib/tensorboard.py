"""Metrics for TensorBoard."""

import importlib
from typing import Any

from mxjax._core.errors import MXNetError

__all__ = ["LogMetricsCallback"]


class LogMetricsCallback:
    """A batch or evaluation callback that writes each metric, by epoch. It needs the package `mxboard`."""

    def __init__(self, logging_dir: str, prefix: str | None = None) -> None:
        try:
            mxboard = importlib.import_module("mxboard")
        except ImportError as error:
            raise MXNetError(f"LogMetricsCallback needs mxboard, which does not import: {error}") from error
        self.prefix, self.summary_writer = prefix, mxboard.SummaryWriter(logging_dir)

    def __call__(self, param: Any) -> None:
        for name, value in () if param.eval_metric is None else param.eval_metric.get_name_value():
            tag = name if self.prefix is None else f"{self.prefix}-{name}"
            self.summary_writer.add_scalar(tag, value, global_step=param.epoch)
