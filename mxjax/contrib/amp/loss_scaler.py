"""The stateful form of `mxjax.amp.LossScaler`, which a `Trainer` consults."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxjax import ndarray as nd
from mxjax.amp import scaling

__all__ = ["LossScaler"]


class LossScaler:
    """A scale that starts at 65,536, halves at each overflow, and doubles after 2,000 steps without one."""

    def __init__(self) -> None:
        self._loss_scale, self._max_loss_scale = 2.0**16, 2.0**24
        self._unskipped, self._scale_seq_len = 0, 2000

    @property
    def loss_scale(self) -> float:
        """The present scale."""
        return self._loss_scale

    def has_overflow(self, params: Sequence[Any]) -> bool:
        """Whether a gradient of these parameters is not finite. The scale moves on by one step."""
        groups: dict[Any, list[Any]] = {}
        for grad in (grad for param in params for grad in param._grad or ()):
            values = grad if grad.stype == "default" else grad.data
            groups.setdefault((grad.context, grad.dtype), []).append(values)
        overflow = not all(nd.multi_all_finite(*group, num_arrays=len(group)) for group in groups.values())
        now: Any = np.float32(self._loss_scale), np.int32(self._unskipped)
        state = scaling.LossScaler(now[0], now[1], self._scale_seq_len, self._max_loss_scale)
        state = scaling.advanced(state, np.bool_(not overflow), np)
        if state.scale != self._loss_scale:
            logging.info("AMP: the loss scale is now %g", state.scale)
        self._loss_scale, self._unskipped = float(state.scale), int(state.good_steps)
        return overflow
