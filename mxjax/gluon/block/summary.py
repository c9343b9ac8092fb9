"""The table that `Block.summary` prints."""

import contextlib
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mxjax.base import check
from mxjax.gluon.parameter import Parameter
from mxjax.ndarray import NDArray

if TYPE_CHECKING:
    from mxjax.gluon.block.plain import Block

_ROW = "{:>20}  {:>42} {:>15}"


def summarize(block: "Block", inputs: Sequence[Any]) -> str:
    """Run a block, and describe each call of a layer."""
    layers: dict[Any, None] = {}
    block.apply(layers.setdefault)
    calls: list[tuple[str, str, list[Parameter]]] = [("Input", _shapes(inputs), [])]

    def note(layer: "Block", _: Any, outputs: Any) -> None:
        ready = [param for param in layer.params.values() if param._data is not None]
        calls.append((f"{type(layer).__name__}-{len(calls)}", _shapes(outputs), ready))

    with contextlib.ExitStack() as hooks:
        for layer in layers:
            check(not getattr(layer, "_active", False), f"{layer.name} must not be hybridized for a summary")
            if not getattr(layer, "_only_a_list", False):
                hooks.enter_context(layer.register_forward_hook(note))
        block(*inputs)
    used = [param for _, _, params in calls for param in params]
    total, unique = _count(used), _count(list(set(used)))
    trainable = _count([param for param in used if param.grad_req != "null"])
    lines = [
        "-" * 80,
        _ROW.format("Layer (type)", "Output Shape", "Param #"),
        "=" * 80,
        *(_ROW.format(name, shapes, _count(params)) for name, shapes, params in calls),
        "=" * 80,
        "Parameters in forward computation graph, duplicate included",
        f"   Total params: {total}",
        f"   Trainable params: {trainable}",
        f"   Non-trainable params: {total - trainable}",
        f"Shared params in forward computation graph: {total - unique}",
        f"Unique parameters in model: {unique}",
        "-" * 80,
    ]
    return "\n".join(lines)


def _count(params: Sequence[Parameter]) -> int:
    return sum(math.prod(param.shape) for param in params)


def _shapes(item: Any, outermost: bool = True) -> str:
    if not isinstance(item, list | tuple):
        return str(item.shape if isinstance(item, NDArray) else item)
    inner = ", ".join(_shapes(x, False) for x in item)
    return inner if outermost else f"[{inner}]"
