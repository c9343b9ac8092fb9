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
    """Compute `data @ weight.T + bias`, with `weight` of shape (num_hidden, features).

    With `flatten`, all axes of `data` after the first are the features; otherwise only the last.
    """
    kept = data.shape[:1] if flatten else data.shape[:-1]
    output = linear(data.reshape(math.prod(kept), weight.shape[1]), weight).reshape(*kept, num_hidden)
    return output if bias is None else output + bias.reshape((1,) * (output.ndim - 1) + (num_hidden,))
