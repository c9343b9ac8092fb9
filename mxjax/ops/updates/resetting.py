"""Clearing gradients between steps."""

import jax.numpy as jnp

from mxjax._core.arrays import Array
from mxjax._core.operator.conveniences import input_count
from mxjax.ops.updates.shared import operator


@operator(
    "reset_arrays",
    inputs=lambda settings, count: [f"array_{i}" for i in range(settings["num_arrays"])],
    inferred={"num_arrays": input_count},
    outputs=(),
    state=lambda settings: range(settings["num_arrays"]),
    dtypes=lambda inputs, outputs, settings: None,
)
def reset_arrays(*data: Array, num_arrays: int) -> tuple[Array, ...]:
    """Replace several arrays with zeros, as for gradients between steps.

    The zeros are new state: in MXNet the operator has no outputs.

    Args:
        *data: Arrays of any shapes and dtypes.
        num_arrays: The number of arrays.

    Returns:
        No outputs, and then the new value of each input: zeros of its shape and dtype.
    """
    return tuple(map(jnp.zeros_like, data))
