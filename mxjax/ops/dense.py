"""The fully connected layer."""

import math

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.kernels.linear import linear
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.conveniences import Flag, length_of
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import UNKNOWN, Slots, merge, with_axis
from mxjax._core.sizes import at_least

has_bias = Flag("no_bias", False)
DENSE_SIZES = {"num_hidden": length_of("weight", 0)}


def _fully_connected_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    hidden, flatten, data = settings["num_hidden"], settings["flatten"], inputs["data"]
    require(at_least(hidden, 1), f"num_hidden must be positive, not {hidden}")
    if data is None:
        # MXNet infers nothing without the data, but a weight that can never fit is worth reporting.
        merge(inputs["weight"], (hidden, UNKNOWN), "weight")
        return
    inputs["bias"] = (hidden,) if len(inputs["bias"] or ()) != 2 else (hidden, 1)
    features = data[1:] if flatten else data[-1:]
    inputs["weight"] = (hidden, UNKNOWN if UNKNOWN in features else math.prod(features))
    outputs[0] = (*(data[:1] if flatten else data[:-1]), hidden)
    inputs["data"] = with_axis(data, 0, outputs[0][0]) if flatten else with_axis(outputs[0], -1, UNKNOWN)


@operator(
    "FullyConnected",
    "_sparse_FullyConnected",
    when={"bias": has_bias},
    inferred=DENSE_SIZES,
    shapes=_fully_connected_shapes,
    amp="low",
)
def fully_connected(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Array:
    """Compute `data @ weight.T + bias`, a dense layer.

    By default all axes of `data` after the first are merged into the features.

    Args:
        data: Shape (batch, ...), or without `flatten` (..., features).
        weight: Shape (num_hidden, features), with a row for each output.
        bias: Shape (num_hidden,).
        num_hidden: The number of outputs.
        no_bias: Whether there is no `bias` input.
        flatten: Whether the features are all axes after the first, or only the last.

    Returns:
        An array of shape (batch, num_hidden), or without `flatten` (..., num_hidden).

    Examples:
        >>> weight, bias = jnp.array([[1.0, 1.0], [0.0, 3.0]]), jnp.array([10.0, 20.0])
        >>> ops.fully_connected(jnp.array([[1.0, 2.0]]), weight, bias).tolist()
        [[13.0, 26.0]]
        >>> ops.fully_connected(jnp.ones((2, 5, 3)), jnp.ones((4, 3)), flatten=False).shape
        (2, 5, 4)
    """
    kept = data.shape[:1] if flatten else data.shape[:-1]
    output = linear(data.reshape(math.prod(kept), weight.shape[1]), weight).reshape(*kept, num_hidden)
    return output if bias is None else output + bias.reshape((1,) * (output.ndim - 1) + (num_hidden,))
