"""Operators that read or reshape their `out` argument, which a pure function cannot do."""

from typing import Any

from mxjax._core.operator.registry import Operator
from mxjax.ndarray.calls import ND, SPECIAL, call
from mxjax.ndarray.ndarray import NDArray


def _all_finite(operator: Operator, inputs: list[NDArray], attributes: dict[str, Any], out: Any) -> Any:
    """With `init_output=False`, `out` becomes 0 on a non-finite item, and otherwise stays as it is."""
    if out is None or operator.parse(attributes)["init_output"]:
        return call(operator, inputs, attributes, out)
    finite = call(operator, inputs, {**attributes, "init_output": True})
    return ND.invoke("where", finite, out, finite, out=out)


def _copyto(operator: Operator, inputs: list[NDArray], attributes: dict[str, Any], out: Any) -> Any:
    if isinstance(out, NDArray) and len(inputs) == 1 and not attributes:
        return inputs[0].copyto(out)
    return call(operator, inputs, attributes, out)


def _set_value(operator: Operator, inputs: list[NDArray], attributes: dict[str, Any], out: Any) -> Any:
    if not isinstance(out, NDArray) or inputs:
        return call(operator, inputs, attributes, out)
    out[:] = operator.parse(attributes)["src"]
    return out


SPECIAL.update(all_finite=_all_finite, multi_all_finite=_all_finite, _copyto=_copyto, _set_value=_set_value)
