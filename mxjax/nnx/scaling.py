"""Loss scaling for a Flax module."""

from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from mxjax.amp import LossScaler, keep_if_finite


def scaled_update(
    module: nnx.Module,
    optimizer: nnx.Optimizer,
    scaler: LossScaler,
    loss: Callable[..., Any],
    *args: Any,
    has_aux: bool = False,
) -> tuple[Any, LossScaler]:
    """Take one step down `loss(module, *args)` with loss scaling. Returns that result and the next scaler.

    If the gradients overflow, the weights, the moving statistics and the optimizer stay as they were.
    """
    learned = nnx.Not(nnx.RngState)
    before = jax.tree.map(lambda x: x, nnx.state((module, optimizer), learned))

    def transform(function: Callable[..., Any], has_aux: bool) -> Any:
        return nnx.value_and_grad(function, argnums=nnx.DiffState(0, optimizer.wrt), has_aux=has_aux)

    result, grads = scaler.value_and_grad(loss, has_aux=has_aux, transform=transform)(module, *args)
    optimizer.update(module, grads)
    nnx.update((module, optimizer), keep_if_finite(grads, nnx.state((module, optimizer), learned), before))
    return result, scaler.adjust(grads)
