"""NumPy forms of the nodes that composite operators expand into."""

from typing import Any

import numpy as np

from mxjax._core.numpy_forms.common import Array, Result
from mxjax._core.numpy_forms.registry import numpy_form
from mxjax._core.operator.composite import FORMULA, RESCALE, Formula, Rounding


def _without_gradient(outputs: Any) -> Result:
    return outputs, lambda needed, *cotangents: [None] * len(needed)


@numpy_form(FORMULA)
def _formula(*inputs: Array, formula: Formula) -> Result:
    return _without_gradient(formula(np, *inputs))


@numpy_form(RESCALE)
def _rescale(
    data: Array, scale: Array, *rest: Array, rounding: Rounding, bounds: tuple[float, ...]
) -> Result:
    result = np.multiply(data, scale, out=np.empty_like(data))
    if len(rest) % 2:
        result += rest[0]
    if len(rest) > 1:
        result += rest[-2] * rest[-1]
    if bounds:
        np.clip(result, *map(np.float32, bounds), out=result)
    if rounding != "none":
        (np.rint if rounding == "nearest" else np.trunc)(result, out=result)
    return _without_gradient((result,))
