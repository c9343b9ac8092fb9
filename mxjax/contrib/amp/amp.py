"""Turning mixed precision on for the whole process, and scaling a `Trainer`'s loss."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mxjax
from mxjax._core.frontend import autocast
from mxjax.amp.scope import Casts
from mxjax.base import BadTypeError, check
from mxjax.contrib.amp.conversion import (
    convert_bucketing_module,
    convert_hybrid_block,
    convert_model,
    convert_symbol,
)
from mxjax.contrib.amp.listing import (
    Conditions,
    Names,
    list_conditional_fp32_ops,
    list_fp32_ops,
    list_loss_output_functions,
    list_lp16_fp32_ops,
    list_lp16_ops,
    list_lp16_use_fp32_params,
    list_widest_type_cast,
    policy_for,
    target_name,
)
from mxjax.contrib.amp.loss_scaler import LossScaler

__all__ = [
    "init",
    "init_trainer",
    "scale_loss",
    "unscale",
    "convert_symbol",
    "convert_model",
    "convert_hybrid_block",
    "convert_bucketing_module",
    "list_lp16_ops",
    "list_fp32_ops",
    "list_lp16_fp32_ops",
    "list_conditional_fp32_ops",
    "list_widest_type_cast",
    "list_loss_output_functions",
    "list_lp16_use_fp32_params",
]

_amp_initialized = False  # libraries read this


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    fp32_ops: Names = None,
) -> None:
    """Cast the inputs of every later `nd` and `sym` call by the policy. Call it before building a network.

    `target_precision_ops` replaces the list of narrow operators, and the other two add to theirs.
    It cannot be undone. A second call changes nothing, and warns if it asks for something else.
    """
    global _amp_initialized
    policy = policy_for(target_dtype, target_precision_ops, fp32_ops, conditional_fp32_ops)
    casts = Casts(policy, target_name(target_dtype))
    if autocast.casts is not None:
        if casts != autocast.casts:
            warnings.warn("amp.init was called before, and the earlier settings stay", stacklevel=2)
        return
    _amp_initialized, autocast.casts = True, casts


def _require_trainer(given: Any) -> None:
    if not isinstance(given, mxjax.gluon.Trainer):
        raise BadTypeError(f"loss scaling works with a Gluon Trainer, not with {type(given).__name__}")


def init_trainer(optimizer_or_trainer: Any) -> None:
    """Make a `Trainer` skip each step whose gradients overflow. All trainers share one loss scale."""
    check(_amp_initialized, "call amp.init() before amp.init_trainer()")
    _require_trainer(trainer := optimizer_or_trainer)
    autocast.loss_scaler = autocast.loss_scaler or LossScaler()
    if not hasattr(trainer, "_amp_loss_scaler"):
        trainer._amp_loss_scaler, trainer._amp_original_scale = autocast.loss_scaler, trainer._scale


@contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Any) -> Iterator[Any]:
    """Give the loss, or a list of them, times the scale, for `backward`. The next `step` divides it out."""
    trainer = optimizer_or_trainer
    check(hasattr(trainer, "_amp_loss_scaler"), "call amp.init_trainer() before amp.scale_loss()")
    scale = trainer._amp_loss_scaler.loss_scale
    trainer._scale = trainer._amp_original_scale / scale

    def scaled(array: Any) -> Any:
        return mxjax.nd.amp_cast(array, dtype="float32") * scale

    yield list(map(scaled, loss)) if isinstance(loss, list | tuple) else scaled(loss)


def unscale(optimizer_or_trainer: Any) -> None:
    """Divide the scale out of the gradients now, to clip or inspect them before the step."""
    _require_trainer(trainer := optimizer_or_trainer)
    for param in trainer._params:
        for grad in param._grad or ():
            grad *= trainer._scale
    trainer._scale = 1.0
