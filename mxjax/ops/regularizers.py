"""Layers that leave their input alone, and add a penalty to its gradient."""

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, convert, require_float, wide_float
from mxjax._core.errors import require
from mxjax._core.kernels.division import divide
from mxjax._core.kernels.reverse_only import add_term, with_gradient
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, describe, like_first
from mxjax._core.scopes import loss_scaled

__all__ = ["identity_attach_kl_sparse_reg"]

_NO_FORWARD_MODE = (
    "identity_attach_kl_sparse_reg adds a penalty to the gradient and not to its output, so that gradient is "
    "no derivative. Use jax.grad or jax.vjp, or add the penalty to the loss yourself"
)


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    if (data := inputs["data"]) is not None:
        require(len(data) >= 2, f"data must have shape (batch, units), not {describe(data)}")
        inputs["moving_avg"] = data[1:2]


@operator(
    "IdentityAttachKLSparseReg",
    state=("moving_avg",),
    state_in_backward=True,
    initial={"moving_avg": '["zero", {}]'},
    shapes=_shapes,
)
def identity_attach_kl_sparse_reg(
    data: Array,
    moving_avg: Array,
    *,
    sparseness_target: Scalar = 0.1,
    penalty: Scalar = 0.001,
    momentum: Scalar = 0.9,
    training: bool = False,
) -> Array | tuple[Array, Array]:
    """Return the sigmoid activations `data`, with a gradient that pulls each unit's mean to a target.

    The gradient gains `penalty * ((1 - target) / (1 - average) - target / average)`, where `average` is
    `moving_avg` after this batch. In training, that is returned after the output.

    Args:
        data: Floats between 0 and 1, of shape (batch, units, ...).
        moving_avg: Each unit's moving mean activation, of shape (units,).
        sparseness_target: The mean activation that is wanted.
        penalty: The weight of the Kullback-Leibler penalty.
        momentum: The share of the old value in the new `moving_avg`.
        training: Whether to return the new `moving_avg`.

    Returns:
        `data` unchanged, and in training the new `moving_avg`.
    """
    require_float(data)
    wide, others = wide_float(data.dtype), (0, *range(2, data.ndim))
    target, weight, keep = (convert(x, wide) for x in (sparseness_target, penalty, momentum))
    batch = divide(data.sum(others, wide), data.size // moving_avg.shape[0])
    average = lax.stop_gradient(keep * moving_avg.astype(wide) + (1 - keep) * batch)
    pull = weight * ((1 - target) / (1 - average) - target / average)
    term = jnp.broadcast_to(lax.expand_dims(loss_scaled(pull), others).astype(data.dtype), data.shape)
    output = with_gradient(data, data, term, add_term, _NO_FORWARD_MODE)
    return (output, average.astype(data.dtype)) if training else output
