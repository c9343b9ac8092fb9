"""The samplers of `npx.random`, which NumPy lacks."""

from typing import Any

from mxjax._core.frontend.docstrings import inherits
from mxjax._core.frontend.numpy.front_end import NumpyFrontEnd
from mxjax._core.frontend.numpy.random import draw
from mxjax.base import BadValueError

__all__ = ["bernoulli", "normal_n", "uniform_n"]


@inherits("_npi_bernoulli")
def bernoulli(
    F: NumpyFrontEnd,
    prob: Any = None,
    logit: Any = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
) -> Any:
    """Draw 1 with the chance `prob`, or `sigmoid(logit)`, and otherwise 0.

    Give exactly one of the two, as a number or an array.
    """
    if (prob is None) == (logit is None):
        raise BadValueError("bernoulli needs either prob or logit, and not both")
    parameters = {"prob": prob, "logit": logit}
    return draw(F, "_npi_bernoulli", parameters, size, is_logit=prob is None, dtype=dtype, ctx=ctx, out=out)


@inherits("_npi_normal_n", batch_shape="size")
def normal_n(
    F: NumpyFrontEnd,
    loc: Any = 0.0,
    scale: Any = 1.0,
    batch_shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
) -> Any:
    """Draw as `np.random.normal` does, with the axes `batch_shape` before those of the parameters."""
    return draw(F, "_npi_normal_n", {"loc": loc, "scale": scale}, batch_shape, dtype=dtype, ctx=ctx)


@inherits("_npi_uniform_n", batch_shape="size")
def uniform_n(
    F: NumpyFrontEnd,
    low: Any = 0.0,
    high: Any = 1.0,
    batch_shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
) -> Any:
    """Draw as `np.random.uniform` does, with the axes `batch_shape` before those of the parameters."""
    return draw(F, "_npi_uniform_n", {"low": low, "high": high}, batch_shape, dtype=dtype, ctx=ctx)
