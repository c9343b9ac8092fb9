"""Layers that take 8-bit integers with their ranges, and give integers with theirs."""

from collections.abc import Sequence
from typing import Any, Literal

from mxjax._core.arrays import Array, Shape
from mxjax._core.errors import require
from mxjax._core.operator.attributes import DType, Settings
from mxjax._core.operator.composite import Value, call, constants, formula, rescale
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first
from mxjax.ops.activations import activation
from mxjax.ops.batch_normalization import batch_norm
from mxjax.ops.binary import elemwise_add, elemwise_mul
from mxjax.ops.casts import cast
from mxjax.ops.convolutions import FILTER_SIZES, Layout, Tuning, convolution
from mxjax.ops.dense import DENSE_SIZES, fully_connected, has_bias
from mxjax.ops.gathering import TABLE_SIZES, embedding
from mxjax.ops.joining import concat
from mxjax.ops.pools import pooling
from mxjax.ops.quantized.levels import (
    RANGED,
    Quantized,
    Range,
    Results,
    calibration,
    is_calibrated,
    magnitude,
    narrow,
    product_range,
    quotient,
    ratio,
    require_eight_bits,
    scale_of,
    set_ranges,
    shapes_like,
    unit_shape,
)
from mxjax.ops.reshaping import flatten

operator = family(composite=True, outputs=RANGED)
_WITH_BIAS = dict.fromkeys(("bias", "min_bias", "max_bias"), has_bias)


def _same_dtype(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_eight_bits(inputs, 0)
    like_first(inputs, outputs, settings)
    set_ranges(inputs, outputs, "float32")


@operator("_contrib_quantized_act", shapes=shapes_like(activation), dtypes=_same_dtype)
def quantized_act(data: Array, min_data: Array, max_data: Array, *, act_type: Literal["relu"]) -> Results:
    """Apply ReLU to quantized data.

    Negative integers become 0, and the range stays. uint8 data stays uint8, where MXNet reinterprets it as
    int8.

    Args:
        data: An int8 or uint8 array of any shape.
        min_data, max_data: The real range that `data` covers: float32, of shape (1,).
        act_type: Must be "relu".

    Returns:
        An array of the same shape and dtype, and then `min_data` and `max_data`, unchanged.
    """
    output = call(activation, call(cast, data, dtype="float32"), act_type=act_type)
    return call(cast, output, dtype=data.dtype.name), min_data, max_data


@operator("_contrib_quantized_flatten", shapes=shapes_like(flatten), dtypes=_same_dtype)
def quantized_flatten(data: Array, min_data: Array, max_data: Array) -> Results:
    """Flatten all axes but the first of quantized data.

    Args:
        data: An int8 or uint8 array of shape (batch, ...).
        min_data, max_data: The real range that `data` covers: float32, of shape (1,).

    Returns:
        The same integers in the shape (batch, rest), and then `min_data` and `max_data`, unchanged.
    """
    output = call(flatten, call(cast, data, dtype="float32"))
    return call(cast, output, dtype=data.dtype.name), min_data, max_data


@operator("_contrib_quantized_pooling", shapes=shapes_like(pooling), dtypes=_same_dtype)
def quantized_pooling(
    data: Array,
    min_data: Array,
    max_data: Array,
    *,
    kernel: Shape = (),
    pool_type: Literal["max", "avg"] = "max",
    global_pool: bool = False,
    cudnn_off: bool = False,
    pooling_convention: Literal["valid", "full", "same"] = "valid",
    stride: Shape = (),
    pad: Shape = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"] | None = None,
) -> Results:
    """Pool quantized data as `pooling` does.

    Averages are rounded to the nearest integer, and the range stays.

    Args:
        data: An int8 or uint8 array of shape (batch, channels, *spatial), or as `layout` says.
        min_data, max_data: The real range that `data` covers: float32, of shape (1,).
        kernel: The window's size along each spatial axis.
        pool_type: Whether a window gives its largest element ("max") or its mean ("avg").
        global_pool: Whether one window covers all spatial positions, whatever `kernel` is.
        cudnn_off: A hint, which has no effect.
        pooling_convention: The number of windows along an axis: `(size + 2 * pad - kernel) / stride + 1`,
            rounded down ("valid") or up ("full"), or `size / stride` rounded up ("same").
        stride: The distance between windows along each spatial axis; by default 1.
        pad: The padding at both ends of each spatial axis; by default 0.
        p_value: Has no effect, as there is no quantized Lp pooling.
        count_include_pad: Whether a mean counts the padding, as it does by default.
        layout: The order of the axes of `data` and of the result; by default channels first.

    Returns:
        An array of the same dtype with an element for each window and channel, and then `min_data` and
            `max_data`, unchanged.
    """
    window = {"kernel": kernel, "stride": stride, "pad": pad, "pooling_convention": pooling_convention}
    kind = {"pool_type": pool_type, "p_value": p_value, "count_include_pad": count_include_pad}
    wide = call(cast, data, dtype="float32")
    output = call(pooling, wide, global_pool=global_pool, layout=layout, **window, **kind)
    # The bounds also serve a window that lies wholly in the padding.
    (one,) = constants(data, 1, shape=unit_shape(data))
    return narrow(data.dtype.name, output, one), min_data, max_data


def _product_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_eight_bits(inputs, "data")
    inputs["weight"], inputs["bias"], outputs[0] = "int8", "int8", "int32"
    set_ranges(inputs, outputs, "float32")


def _bias_levels(xp: Any, bias: Any, bias_step: Any, data_step: Any, weight_step: Any) -> Any:
    return [xp.trunc(bias * ratio(xp, bias_step, data_step * weight_step))]


def _in_product_steps(bias: Quantized, data: Quantized, weight: Quantized) -> Value:
    steps = (x.step() for x in (bias, data, weight))
    return formula(_bias_levels, [bias.data.shape], bias.wide(), *steps)[0]


def _as_int32(sums: Value, limits: Range) -> Results:
    return narrow("int32", sums, *constants(sums, 1, shape=unit_shape(sums))), limits[0], limits[1]


@operator(
    "_contrib_quantized_conv",
    when=_WITH_BIAS,
    inferred=FILTER_SIZES,
    shapes=shapes_like(convolution),
    dtypes=_product_dtypes,
)
def quantized_conv(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    min_data: Array | None = None,
    max_data: Array | None = None,
    min_weight: Array | None = None,
    max_weight: Array | None = None,
    min_bias: Array | None = None,
    max_bias: Array | None = None,
    *,
    kernel: Shape,
    stride: Shape = (),
    dilate: Shape = (),
    pad: Shape = (),
    num_filter: int,
    num_group: int = 1,
    workspace: int = 1024,
    no_bias: bool = False,
    cudnn_tune: Tuning | None = None,
    cudnn_off: bool = False,
    layout: Layout | None = None,
) -> Results:
    """Convolve quantized data with a quantized weight, as `convolution` does.

    With int8 data, the bias is first brought to the sums' scale. With uint8 data, as on MXNet's CPU, its
    integers are added as they are, and the range is the one that int8 data would give. The sums are exact up
    to 2**24. `requantize` turns them into 8 bits again.

    Args:
        data: An int8 or uint8 array of shape (batch, channels, *spatial), or as `layout` says.
        weight: The int8 filters, of shape (num_filter, channels / num_group, *kernel) if channels come first.
        bias: An int8 vector of length `num_filter`, unless `no_bias`.
        min_data, max_data, min_weight, max_weight: The real range that each covers: float32, of shape (1,).
        min_bias, max_bias: The same for `bias`, if there is one.
        kernel: A filter's size along each spatial axis.
        stride: The distance between windows along each spatial axis; by default 1.
        dilate: The distance between a filter's taps along each spatial axis; by default 1.
        pad: The zeros at both ends of each spatial axis; by default none.
        num_filter: The number of output channels.
        num_group: Into how many groups the channels are split, each with its own filters.
        workspace, cudnn_tune, cudnn_off: Hints, which have no effect.
        no_bias: Whether `bias` and its range are left out.
        layout: The order of the axes of `data`, `weight` and the result; by default channels first.

    Returns:
        The int32 sums, of shape (batch, num_filter, *windows) if channels come first, and the two ends of
            their real range, each of shape (1,).
    """
    given, filters = Quantized(data, min_data, max_data), Quantized(weight, min_weight, max_weight)
    inputs = [given.wide(), filters.wide()]
    if not no_bias:
        offsets = Quantized(bias, min_bias, max_bias)
        inputs.append(
            offsets.wide() if given.dtype == "uint8" else _in_product_steps(offsets, given, filters)
        )
    window = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad, "layout": layout}
    sums = call(convolution, *inputs, num_filter=num_filter, num_group=num_group, no_bias=no_bias, **window)
    return _as_int32(sums, product_range(given.range, filters.range))


@operator(
    "_contrib_quantized_fully_connected",
    when=_WITH_BIAS,
    inferred=DENSE_SIZES,
    shapes=shapes_like(fully_connected),
    dtypes=_product_dtypes,
)
def quantized_fully_connected(
    data: Array,
    weight: Array,
    bias: Array | None = None,
    min_data: Array | None = None,
    max_data: Array | None = None,
    min_weight: Array | None = None,
    max_weight: Array | None = None,
    min_bias: Array | None = None,
    max_bias: Array | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Results:
    """Compute `data @ weight.T + bias` on quantized arrays.

    The bias is first brought to the sums' scale, and truncated. The sums are exact up to 2**24. `requantize`
    turns them into 8 bits again, and `dequantize` into floats.

    Args:
        data: An int8 or uint8 array of shape (batch, ...).
        weight: An int8 matrix of shape (num_hidden, features).
        bias: An int8 vector of length `num_hidden`, unless `no_bias`.
        min_data, max_data, min_weight, max_weight: The real range that each covers: float32, of shape (1,).
        min_bias, max_bias: The same for `bias`, if there is one.
        num_hidden: The number of output features.
        no_bias: Whether `bias` and its range are left out.
        flatten: Whether the features are all axes of `data` but the first, rather than only the last.

    Returns:
        The int32 sums, of shape (batch, num_hidden), or (..., num_hidden) without `flatten`, and the two ends
            of their real range, each of shape (1,).
    """
    given, matrix = Quantized(data, min_data, max_data), Quantized(weight, min_weight, max_weight)
    offsets = [] if no_bias else [_in_product_steps(Quantized(bias, min_bias, max_bias), given, matrix)]
    inputs = given.wide(), matrix.wide(), *offsets
    sums = call(fully_connected, *inputs, num_hidden=num_hidden, no_bias=no_bias, flatten=flatten)
    return _as_int32(sums, product_range(given.range, matrix.range, given.dtype))


def _batch_norm_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_eight_bits(inputs, "data")
    for i in range(1, len(inputs)):
        inputs[i] = "float32"
    outputs[0] = "int8"
    set_ranges(inputs, outputs, "float32")


def _normalization(xp: Any, step: Any, scale: Any, *statistics: Any, eps: float) -> Any:
    gamma, beta, mean, variance = statistics
    gain = quotient(xp, gamma, xp.sqrt(variance + eps))
    return step * gain * scale, (beta - mean * gain) * scale


@operator(
    "_contrib_quantized_batch_norm",
    state=("moving_mean", "moving_var"),
    shapes=shapes_like(batch_norm),
    dtypes=_batch_norm_dtypes,
)
def quantized_batch_norm(
    data: Array,
    gamma: Array,
    beta: Array,
    moving_mean: Array,
    moving_var: Array,
    min_data: Array,
    max_data: Array,
    *,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
    cudnn_off: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Results:
    """Normalize quantized data by the moving statistics.

    The real values become `gamma * (x - moving_mean) / sqrt(moving_var + eps) + beta`, rounded to int8 over
    the calibrated range. It never trains, so the statistics stay as they are.

    Args:
        data: An int8 or uint8 array with its channels along `axis`.
        gamma, beta: Each channel's scale and shift: float32 vectors.
        moving_mean, moving_var: Each channel's mean and variance: float32 vectors.
        min_data, max_data: The real range that `data` covers: float32, of shape (1,).
        eps: Added to the variance, to keep the divisor from 0.
        momentum, use_global_stats, cudnn_off: Have no effect.
        fix_gamma: Has no effect: as in MXNet, `gamma` is always applied.
        output_mean_var: Must be False.
        axis: The axis of the channels.
        min_calib_range, max_calib_range: The output's real range, found by calibration. Both must be given.

    Returns:
        An int8 array of the shape of `data`, and the two ends of that range, each of shape (1,).
    """
    limits = calibration(data, min_calib_range, max_calib_range)
    require(limits, "needs min_calib_range and max_calib_range")
    require(not output_mean_var, "has no output_mean_var")
    assert limits
    given, rank = Quantized(data, min_data, max_data), len(data.shape)
    shape = tuple(length if i == axis % rank else 1 for i, length in enumerate(data.shape))
    inputs = given.step(), scale_of(limits, 127.5), gamma, beta, moving_mean, moving_var
    terms = formula(_normalization, [shape, shape], *inputs, eps=eps)
    return narrow("int8", given.wide(), *terms), limits[0], limits[1]


def _joint_dtype(dtypes: Sequence[str]) -> str:
    return "int8" if "int8" in dtypes else "uint8"


def _concat_inputs(settings: Settings, count: int) -> list[str]:
    arrays = [f"arg{i}" for i in range(settings["num_args"])]
    return [*arrays, *(f"{name}_{end}" for name in arrays for end in ("min", "max"))]


def _concat_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require(settings["num_args"] > 0, f"num_args must be positive, not {settings['num_args']}")
    require_eight_bits(inputs, *range(settings["num_args"]))
    if all(dtypes := inputs.values[: settings["num_args"]]):
        outputs[0] = _joint_dtype(dtypes)
    set_ranges(inputs, outputs, "float32")


def _union(xp: Any, *ends: Any) -> Any:
    return xp.minimum(xp.stack(ends[::2]).min(), 0), xp.maximum(xp.stack(ends[1::2]).max(), 0)


@operator(
    "_contrib_quantized_concat",
    inputs=_concat_inputs,
    inferred={"num_args": lambda given: given.inputs // 3},
    shapes=shapes_like(concat),
    dtypes=_concat_dtypes,
)
def quantized_concat(*data: Array, num_args: int, dim: int = 1) -> Results:
    """Join quantized arrays along an axis.

    Each is first rescaled to the union of their ranges, which includes 0.

    Args:
        *data: The int8 or uint8 arrays, whose shapes differ only along `dim`. After them all come the minimum
            and the maximum of each one's real range, in pairs: float32, of shape (1,).
        num_args: The number of arrays, which is a third of the number of inputs.
        dim: The axis to join along.

    Returns:
        The joined array, which is uint8 if all are and otherwise int8, and the two ends of its real range,
            each of shape (1,).
    """
    ends = data[num_args:]
    parts = list(map(Quantized, data[:num_args], ends[::2], ends[1::2]))
    dtype, (low, high) = _joint_dtype([x.dtype for x in parts]), formula(_union, [(1,), (1,)], *ends)
    scaled = [Quantized(narrow(dtype, x.wide(), x.scale_to(dtype, (low, high))), low, high) for x in parts]
    return call(cast, call(concat, *(x.wide() for x in scaled), dim=dim), dtype=dtype), low, high


def _add_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_eight_bits(inputs, 0, 1)
    if not is_calibrated(settings["min_calib_range"], settings["max_calib_range"]):
        outputs[0] = "int32"
    elif inputs[0] and inputs[1]:
        outputs[0] = _joint_dtype(inputs.values[:2])
    set_ranges(inputs, outputs, "float32")


def _sum_range(xp: Any, *ends: Any) -> Any:
    top = magnitude(xp, *ends[:2]) + magnitude(xp, *ends[2:])
    return -top, top


@operator("_contrib_quantized_elemwise_add", shapes=shapes_like(elemwise_add), dtypes=_add_dtypes)
def quantized_elemwise_add(
    lhs: Array,
    rhs: Array,
    lhs_min: Array,
    lhs_max: Array,
    rhs_min: Array,
    rhs_max: Array,
    *,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Results:
    """Add two quantized arrays, each with its own range.

    Without calibration the sum is int32, over the sum of the two ranges' magnitudes. With it, the sum
    saturates in 8 bits: uint8 if both arrays are, and otherwise int8.

    Args:
        lhs, rhs: int8 or uint8 arrays of one shape.
        lhs_min, lhs_max, rhs_min, rhs_max: The real range that each covers: float32, of shape (1,).
        min_calib_range, max_calib_range: The real range of an 8-bit output, found by calibration. Give both
            or neither.

    Returns:
        The sum, of the same shape, and the two ends of its real range, each of shape (1,).
    """
    left, right = Quantized(lhs, lhs_min, lhs_max), Quantized(rhs, rhs_min, rhs_max)
    limits = calibration(lhs, min_calib_range, max_calib_range)
    dtype = _joint_dtype([left.dtype, right.dtype]) if limits else "int32"
    limits = limits or formula(_sum_range, [(1,), (1,)], *left.range, *right.range)
    addend = right.wide(), right.scale_to(dtype, limits)
    return narrow(dtype, left.wide(), left.scale_to(dtype, limits), None, addend), limits[0], limits[1]


def product_outputs(settings: Settings) -> Sequence[str]:
    return RANGED[:1] if settings["enable_float_output"] else RANGED


def product_dtype(is_float: bool, low: float | None, high: float | None) -> str:
    """The output's dtype for an operator whose products may leave as they are, as int8 or as floats."""
    return "float32" if is_float else "int8" if is_calibrated(low, high) else "int32"


def _mul_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    require_eight_bits(inputs, 0, 1)
    outputs[0] = product_dtype(
        *(settings[x] for x in ("enable_float_output", "min_calib_range", "max_calib_range"))
    )
    set_ranges(inputs, outputs, "float32")


def _product_of(xp: Any, first: Any, *others: Any) -> Any:
    for factor in others:
        first = first * factor
    return [first]


def finish_products(
    products: Value, left: Quantized, right: Quantized, dtype: str, limits: Range | None, **options: Any
) -> Value | Results:
    """Products of two arrays' integers, or sums of such, as the `dtype` that `product_dtype` chose."""
    if dtype == "int32":
        return _as_int32(products, product_range(left.range, right.range, left.dtype))
    factors = [left.step(), right.step(), *([scale_of(limits, 127.5)] if limits and dtype == "int8" else [])]
    (scale,) = formula(_product_of, [unit_shape(products)], *factors)
    if limits and dtype == "int8":
        return narrow(dtype, products, scale, **options), limits[0], limits[1]
    return rescale(products, scale)


@operator(
    "_contrib_quantized_elemwise_mul",
    outputs=product_outputs,
    shapes=shapes_like(elemwise_mul),
    dtypes=_mul_dtypes,
)
def quantized_elemwise_mul(
    lhs: Array,
    rhs: Array,
    lhs_min: Array,
    lhs_max: Array,
    rhs_min: Array,
    rhs_max: Array,
    *,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
    enable_float_output: bool = False,
) -> Array | Results:
    """Multiply two quantized arrays, element by element.

    Without calibration the product is int32. With it, the product is truncated to int8, and saturates where
    MXNet wraps around.

    Args:
        lhs, rhs: int8 or uint8 arrays of one shape.
        lhs_min, lhs_max, rhs_min, rhs_max: The real range that each covers: float32, of shape (1,).
        min_calib_range, max_calib_range: The real range of an 8-bit output, found by calibration. Give both
            or neither.
        enable_float_output: Whether to give real values in float32, without a range.

    Returns:
        The product, of the same shape, and unless it is float32 the two ends of its real range, each of shape
            (1,).
    """
    left, right = Quantized(lhs, lhs_min, lhs_max), Quantized(rhs, rhs_min, rhs_max)
    dtype = product_dtype(enable_float_output, min_calib_range, max_calib_range)
    products, limits = call(elemwise_mul, left.wide(), right.wide()), (min_calib_range, max_calib_range)
    return finish_products(products, left, right, dtype, calibration(lhs, *limits), rounding="truncate")


def _embedding_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    inputs["weight"] = outputs[0] = "int8"
    set_ranges(inputs, outputs, "float32")


@operator(
    "_contrib_quantized_embedding",
    inferred=TABLE_SIZES,
    shapes=shapes_like(embedding),
    dtypes=_embedding_dtypes,
    indices=("data",),
)
def quantized_embedding(
    data: Array,
    weight: Array,
    min_weight: Array,
    max_weight: Array,
    *,
    input_dim: int,
    output_dim: int,
    dtype: DType = "float32",
    sparse_grad: bool = False,
) -> Results:
    """Look up rows of a quantized table.

    Args:
        data: The rows' indices, of any shape and dtype. Floats are truncated, and all are clipped to the
            table.
        weight: The int8 table, of shape (input_dim, output_dim).
        min_weight, max_weight: The real range that `weight` covers: float32, of shape (1,).
        input_dim, output_dim: The table's number of rows, and the length of each.
        dtype, sparse_grad: Have no effect. They are copied from the `embedding` that was quantized.

    Returns:
        int8 rows of shape `(*data.shape, output_dim)`, and then `min_weight` and `max_weight`, unchanged.
    """
    rows = call(embedding, data, weight, input_dim=input_dim, output_dim=output_dim, dtype="int8")
    return rows, min_weight, max_weight
