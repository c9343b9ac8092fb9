"""SGD on several weights in one call.

The `preloaded_` forms take their rates and decays as two more inputs, in place of attributes.
"""

from typing import Any

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Scalar
from mxjax._core.operator.registry import operator
from mxjax.ops.updates.sgd import sgd_mom_update, sgd_update
from mxjax.ops.updates.shared import (
    Layout,
)

_PLAIN = Layout()
_MOMENTUM = Layout(("mom",))
_MASTER = Layout(("weight32",))
_MASTER_MOMENTUM = Layout(("mom", "weight32"))


def _preloaded(layout: Layout) -> dict[str, Any]:
    return Layout(layout.state, trailing=("lrs", "wds")).facts


@operator("multi_sgd_update", **_PLAIN.facts)
def multi_sgd_update(
    *data: Array,
    lrs: tuple[Scalar, ...],
    wds: tuple[Scalar, ...],
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    """Run `sgd_update` on each (weight, grad) in `data`."""
    return _PLAIN.run(
        sgd_update, data, {"lr": lrs, "wd": wds}, rescale_grad=rescale_grad, clip_gradient=clip_gradient
    )


@operator("multi_sgd_mom_update", **_MOMENTUM.facts)
def multi_sgd_mom_update(
    *data: Array,
    lrs: tuple[Scalar, ...],
    wds: tuple[Scalar, ...],
    momentum: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    """Run `sgd_mom_update` on each (weight, grad, mom) in `data`."""
    return _MOMENTUM.run(
        sgd_mom_update,
        data,
        {"lr": lrs, "wd": wds},
        momentum=momentum,
        rescale_grad=rescale_grad,
        clip_gradient=clip_gradient,
    )


@operator("multi_mp_sgd_update", **_MASTER.facts)
def multi_mp_sgd_update(
    *data: Array,
    lrs: tuple[Scalar, ...],
    wds: tuple[Scalar, ...],
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    """Run `mp_sgd_update` on each (weight, grad, weight32) in `data`."""
    return _MASTER.run(
        sgd_update, data, {"lr": lrs, "wd": wds}, rescale_grad=rescale_grad, clip_gradient=clip_gradient
    )


@operator("multi_mp_sgd_mom_update", **_MASTER_MOMENTUM.facts)
def multi_mp_sgd_mom_update(
    *data: Array,
    lrs: tuple[Scalar, ...],
    wds: tuple[Scalar, ...],
    momentum: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    """Run `mp_sgd_mom_update` on each (weight, grad, mom, weight32) in `data`."""
    return _MASTER_MOMENTUM.run(
        sgd_mom_update,
        data,
        {"lr": lrs, "wd": wds},
        momentum=momentum,
        rescale_grad=rescale_grad,
        clip_gradient=clip_gradient,
    )


@operator("preloaded_multi_sgd_update", **_preloaded(_PLAIN))
def preloaded_multi_sgd_update(
    *data: Array, rescale_grad: Scalar = 1.0, clip_gradient: Scalar = -1.0, num_weights: int = 1
) -> tuple[Array, ...]:
    """Run `multi_sgd_update` with the last two inputs as `lrs` and `wds`."""
    *groups, lrs, wds = data
    return _PLAIN.run(
        sgd_update, groups, {"lr": lrs, "wd": wds}, rescale_grad=rescale_grad, clip_gradient=clip_gradient
    )


@operator("preloaded_multi_sgd_mom_update", **_preloaded(_MOMENTUM))
def preloaded_multi_sgd_mom_update(
    *data: Array,
    momentum: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    """Run `multi_sgd_mom_update` with the last two inputs as `lrs` and `wds`."""
    *groups, lrs, wds = data
    return _MOMENTUM.run(
        sgd_mom_update,
        groups,
        {"lr": lrs, "wd": wds},
        momentum=momentum,
        rescale_grad=rescale_grad,
        clip_gradient=clip_gradient,
    )


@operator("preloaded_multi_mp_sgd_update", **_preloaded(_MASTER))
def preloaded_multi_mp_sgd_update(
    *data: Array, rescale_grad: Scalar = 1.0, clip_gradient: Scalar = -1.0, num_weights: int = 1
) -> tuple[Array, ...]:
    """Run `multi_mp_sgd_update` with the last two inputs as `lrs` and `wds`."""
    *groups, lrs, wds = data
    return _MASTER.run(
        sgd_update, groups, {"lr": lrs, "wd": wds}, rescale_grad=rescale_grad, clip_gradient=clip_gradient
    )


@operator("preloaded_multi_mp_sgd_mom_update", **_preloaded(_MASTER_MOMENTUM))
def preloaded_multi_mp_sgd_mom_update(
    *data: Array,
    momentum: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> tuple[Array, ...]:
    """Run `multi_mp_sgd_mom_update` with the last two inputs as `lrs` and `wds`."""
    *groups, lrs, wds = data
    return _MASTER_MOMENTUM.run(
        sgd_mom_update,
        groups,
        {"lr": lrs, "wd": wds},
        momentum=momentum,
        rescale_grad=rescale_grad,
        clip_gradient=clip_gradient,
    )
