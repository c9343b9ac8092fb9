"""Changes of dtype: the plain cast, and the two that automatic mixed precision inserts."""

from collections.abc import Sequence

from mxjax._core.arrays import Array, convert, is_float
from mxjax._core.errors import require
from mxjax._core.kernels.rounding import kept
from mxjax._core.operator.attributes import DType, Settings
from mxjax._core.operator.conveniences import input_count
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Slots, tie

AMP_DTYPES = ("float16", "bfloat16", "float32")
"""The only dtypes that `amp_cast` and `amp_multicast` change."""


def _cast(data: Array, dtype: DType) -> Array:
    result = convert(data, dtype)
    rounds = is_float(result) and result.dtype != data.dtype and result.dtype.itemsize <= data.dtype.itemsize
    return kept(result) if rounds else result


@operator("Cast", "cast", elementwise=True, casts=True, amp="widest")
def cast(data: Array, *, dtype: DType) -> Array:
    """Convert `data` to another dtype.

    A float truncates towards zero, and wraps around in int8 or uint8, where JAX's `astype` saturates.

    Args:
        data: An array of any shape and dtype.
        dtype: The result's dtype, such as `"float16"`.

    Returns:
        An array of the shape of `data`.

    Examples:
        >>> ops.cast(jnp.array([1.9, -1.7, 300.0]), dtype="uint8").tolist()
        [1, 255, 44]
    """
    return _cast(data, dtype)


def _amp_cast_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if inputs[0]:
        outputs[0] = settings["dtype"] if inputs[0] in AMP_DTYPES else inputs[0]


@operator("amp_cast", elementwise=True, dtypes=_amp_cast_dtypes, amp="widest", rearranges=True)
def amp_cast(data: Array, *, dtype: DType) -> Array:
    """Convert float16, bfloat16 or float32 `data` to `dtype`, and return any other as it is.

    Automatic mixed precision inserts it, so that indices and float64 arrays pass unharmed.

    Args:
        data: An array of any shape and dtype.
        dtype: The dtype to convert to, which need not be a float.

    Returns:
        An array of the shape of `data`.
    """
    return _cast(data, dtype) if data.dtype.name in AMP_DTYPES else data


def multicast_targets(dtypes: Sequence[str], cast_narrow: bool) -> list[str]:
    low = [dtype for dtype in dtypes if dtype in ("float16", "bfloat16")]
    if cast_narrow and low:
        common = low[-1]
    elif "float32" in dtypes:
        common = "float32"
    elif dtypes[0] == "float64":  # MXNet follows a leading integer too, which destroys the floats
        common = "float64"
    else:
        common = low[0] if len(set(low)) == 1 else "float32"
    return [common if dtype in AMP_DTYPES else dtype for dtype in dtypes]


def _multicast_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(len(inputs) > 0, f"num_outputs must be positive, not {settings['num_outputs']}")
    if all(inputs):
        for i, dtype in enumerate(multicast_targets(inputs.values, settings["cast_narrow"])):
            outputs[i] = dtype


def _multicast_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    for i in range(len(inputs)):
        tie((inputs, i), (outputs, i))


@operator(
    "amp_multicast",
    inputs=lambda settings, _: [f"data_{i}" for i in range(settings["num_outputs"])],
    inferred={"num_outputs": input_count},
    outputs=lambda settings: settings["num_outputs"],
    elementwise=True,
    shapes=_multicast_shapes,
    dtypes=_multicast_dtypes,
    amp="unchanged",
)
def amp_multicast(*data: Array, num_outputs: int, cast_narrow: bool = False) -> tuple[Array, ...]:
    """Give the float16, bfloat16 and float32 arrays among `data` one dtype, and leave the rest alone.

    That dtype is the widest among them. float16 with bfloat16 gives float32. Without a float32 input, a
    float64 first input makes it float64.

    Args:
        *data: Arrays of any shapes.
        num_outputs: The number of arrays.
        cast_narrow: Choose the narrowest dtype instead.

    Returns:
        One array for each input, in its shape.
    """
    return tuple(map(_cast, data, multicast_targets([x.dtype.name for x in data], cast_narrow)))
