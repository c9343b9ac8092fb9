"""SGD on several weights in one call.

The `preloaded_` forms take their rates and decays as two more inputs, in place of attributes.
"""

from collections.abc import Callable
from typing import Concatenate

from mxjax._core.arrays import Array
from mxjax._core.operator.attributes import Scalar
from mxjax.ops.updates.sgd import sgd_mom_update, sgd_update
from mxjax.ops.updates.shared import Arguments, Arrays, Layout


def _multi_plain(
    layout: Layout,
    *data: Array,
    lrs: tuple[Scalar, ...],
    wds: tuple[Scalar, ...],
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> Arrays:
    common = {"rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    return layout.run(sgd_update, data, {"lr": lrs, "wd": wds}, **common)


def _multi_momentum(
    layout: Layout,
    *data: Array,
    lrs: tuple[Scalar, ...],
    wds: tuple[Scalar, ...],
    momentum: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> Arrays:
    common = {"momentum": momentum, "rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    return layout.run(sgd_mom_update, data, {"lr": lrs, "wd": wds}, **common)


def _preloaded_multi_plain(
    layout: Layout,
    *data: Array,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> Arrays:
    common = {"rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    return layout.run(sgd_update, data[:-2], {"lr": data[-2], "wd": data[-1]}, **common)


def _preloaded_multi_momentum(
    layout: Layout,
    *data: Array,
    momentum: Scalar = 0.0,
    rescale_grad: Scalar = 1.0,
    clip_gradient: Scalar = -1.0,
    num_weights: int = 1,
) -> Arrays:
    common = {"momentum": momentum, "rescale_grad": rescale_grad, "clip_gradient": clip_gradient}
    return layout.run(sgd_mom_update, data[:-2], {"lr": data[-2], "wd": data[-1]}, **common)


def _multi(
    single: str, body: Callable[Concatenate[Layout, Arguments], Arrays], *state: str
) -> Callable[Arguments, Arrays]:
    return Layout(state).operator(f"multi_{single}", body, f"Run `{single}` on several weights in one call.")


def _preloaded(
    single: str, body: Callable[Concatenate[Layout, Arguments], Arrays], *state: str
) -> Callable[Arguments, Arrays]:
    doc = f"Run `{single}` on several weights, with their rates `lrs` and decays `wds` as inputs."
    return Layout(state, ("lrs", "wds")).operator(f"preloaded_multi_{single}", body, doc)


multi_sgd_update = _multi("sgd_update", _multi_plain)
multi_sgd_mom_update = _multi("sgd_mom_update", _multi_momentum, "mom")
multi_mp_sgd_update = _multi("mp_sgd_update", _multi_plain, "weight32")
multi_mp_sgd_mom_update = _multi("mp_sgd_mom_update", _multi_momentum, "mom", "weight32")
preloaded_multi_sgd_update = _preloaded("sgd_update", _preloaded_multi_plain)
preloaded_multi_sgd_mom_update = _preloaded("sgd_mom_update", _preloaded_multi_momentum, "mom")
preloaded_multi_mp_sgd_update = _preloaded("mp_sgd_update", _preloaded_multi_plain, "weight32")
preloaded_multi_mp_sgd_mom_update = _preloaded(
    "mp_sgd_mom_update", _preloaded_multi_momentum, "mom", "weight32"
)
