"""The nodes that MXNet's partitioners leave in a graph, each with the plain layers that it stands for.

A float node runs those layers. A `quantized` one takes 8-bit data, with the ranges after all arrays. It gives
8 bits over a calibrated range, floats with `enable_float_output`, and otherwise the int32 sums.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mxjax._core.arrays import Array
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Key, Settings
from mxjax._core.operator.composite import Value, call, constants, formula, rescale
from mxjax._core.operator.registry import operator
from mxjax._core.operator.rules import Rule, Slots, is_complete
from mxjax.ops.attention import interleaved_matmul_selfatt_qk, interleaved_matmul_selfatt_valatt
from mxjax.ops.casts import cast
from mxjax.ops.control_flow import Kind, Subgraph
from mxjax.ops.quantized.layers import finish_products, product_dtype
from mxjax.ops.quantized.levels import (
    BOUNDS,
    HALF_LEVELS,
    RANGED,
    Quantized,
    Results,
    calibration,
    product_range,
    quotient,
    ratio,
    require_eight_bits,
    scale_of,
    set_ranges,
    unit_shape,
)

_STATISTICS = ("gamma", "beta", "moving_mean", "moving_var")
_UNSIGNED = ("relu", "sigmoid", "softrelu", "square", "sqrt", "exp", "abs")
_ACTIVATIONS = ("Activation", "LeakyReLU", "clip", "relu", "sigmoid", "tanh", "square", "sqrt", "exp", "abs")


def _body(subgraphs: Sequence[Any]) -> Any:
    require(len(subgraphs) == 1, f"needs 1 subgraph, but has {len(subgraphs)}")
    return subgraphs[0]


def _infer_in_body(kind: Kind, inputs: Slots, outputs: Slots, settings: Settings) -> None:
    """The body's inputs and outputs are the first ones of the node."""
    body = _body(settings["subgraphs"])
    given = inputs.values[: body.input_count]
    is_decided = kind == "shapes" and all(map(is_complete, given))  # then the body remembers its answer
    found = body.infer(kind, given, () if is_decided else outputs.values[: body.output_count])
    for slots, values in zip((inputs, outputs), found):
        for i, value in enumerate(values):
            slots[i] = value


@operator(
    "_CachedOp",
    inputs=lambda settings, _: [f"arg{i}" for i in range(_body(settings["subgraphs"]).input_count)],
    outputs=lambda settings: [entry.name for entry in _body(settings["subgraphs"]).outputs],
    state=lambda settings: _body(settings["subgraphs"]).state_positions,
    state_in_backward=True,
    draws=lambda settings, training: _body(settings["subgraphs"]).needs_key(training),
    host=lambda settings: _body(settings["subgraphs"]).has_host_step,
    shapes=lambda *slots: _infer_in_body("shapes", *slots),
    dtypes=lambda *slots: _infer_in_body("dtypes", *slots),
    amp="unchanged",
)
def cached_op(
    *data: Array, subgraphs: tuple[Subgraph, ...] = (), key: Key | None = None, training: bool = False
) -> tuple[Array, ...]:
    """Run a subgraph as one node, as MXNet's partitioners leave it in a graph.

    Args:
        *data: The subgraph's inputs, in its own order, auxiliary states included.
        subgraphs: The one graph to run.
        key: The JAX random key, if the subgraph draws random numbers.
        training: Whether the subgraph runs in training mode.

    Returns:
        The subgraph's outputs, and then the new value of each of its auxiliary states, if it changes any.
    """
    body = _body(subgraphs)
    outputs, state = body(data, key=key, training=training)
    return *outputs, *(state.get(i, data[i]) for i in body.state_positions if state)


class Chain(NamedTuple):
    """The nodes of a fused layer, in the order in which they apply. Only the first is always there."""

    product: Any
    norm: Any
    activation: Any
    add: Any
    last_activation: Any

    @classmethod
    def of(cls, subgraphs: Sequence[Any], first: str) -> "Chain":
        nodes = [node for node in _body(subgraphs).nodes if node.operator]
        names, found = [node.op for node in nodes], []
        later = [("BatchNorm",), _ACTIVATIONS, ("elemwise_add",), _ACTIVATIONS]
        for allowed in [(first,), *later] if first == "Convolution" else [(first,), (), _ACTIVATIONS, (), ()]:
            found.append(nodes.pop(0) if nodes and nodes[0].op in allowed else None)
        require(found[0] and not nodes, f"cannot have fused {', '.join(names) or 'nothing'}")
        return cls(*found)

    def arrays(self, dedup_sum: bool = False) -> list[str]:
        """The names of the inputs that are no ranges."""
        added = ["sum"] if self.add and not dedup_sum else []
        return [*self.product.input_names, *(_STATISTICS if self.norm else ()), *added]

    def output_dtype(self, is_float: bool, low: float | None, high: float | None) -> str:
        dtype = product_dtype(is_float, low, high)
        last = self.last_activation if self.add else self.activation
        if dtype != "int8" or not last:
            return dtype
        is_unsigned = (
            last.settings.get("act_type", last.op) in _UNSIGNED or last.settings.get("a_min", -1) >= 0
        )
        return "uint8" if is_unsigned else dtype

    def run(self, given: Mapping[str, Value]) -> Value:
        """The float result."""
        x = _run(self.product, *(given[name] for name in self.product.input_names))
        if self.norm:
            x = _run(self.norm, x, *(given[name] for name in _STATISTICS), use_global_stats=True)
        x = _run(self.activation, x) if self.activation else x
        x = _run(self.add, x, given.get("sum", given["data"])) if self.add else x
        return _run(self.last_activation, x) if self.last_activation else x


def _run(node: Any, *inputs: Value, **changes: Any) -> Value:
    return call(node.operator, *inputs, **{**node.settings, **changes})


def _fold(xp: Any, weight: Any, *rest: Any, eps: float | None, fix_gamma: bool, per_filter: bool) -> Any:
    """For each filter with its BatchNorm: what turns it into levels, the value of one level, and the bias."""
    ones = xp.ones(len(weight), "float32")
    gain, bias = ones, rest[0].reshape(-1) if len(rest) % 2 else 0 * ones
    if eps is not None:
        gamma, beta, mean, variance = rest[-4:]
        gain = quotient(xp, 1 if fix_gamma else gamma, xp.sqrt(variance + eps))
        bias = beta + gain * (bias - mean)
    rows = weight.reshape(len(weight), -1)
    top = xp.maximum(rows.max(axis=1), -rows.min(axis=1)) * xp.abs(gain)
    top = top if per_filter else top.max() * ones
    return gain * ratio(xp, 127.5, top), quotient(xp, top, 127.5), bias, -top.max(), top.max()


def _terms(xp: Any, data_step: Any, weight_step: Any, bias: Any, scale: Any) -> Any:
    """The scale and the shift for the sums. The bias is a whole number of their steps."""
    step = data_step * weight_step * xp.ones_like(bias)
    return step * scale, xp.where(step == 0, bias, xp.round(ratio(xp, bias, step)) * step) * scale


def _times(xp: Any, first: Any, second: Any) -> Any:
    return [first * second]


def _per_product(xp: Any, data_step: Any, weight_step: Any) -> Any:
    return [ratio(xp, 1, data_step * weight_step[:1])]


def _integer_weights(chain: Chain, given: Mapping[str, Value], per_filter: bool) -> Sequence[Value]:
    """The weight's levels, the value of one, the float bias, and the weight's range."""
    weight, filters = given["weight"], given["weight"].shape[:1]
    if "weight_min" in given:
        stored = Quantized(weight, given["weight_min"], given["weight_max"])
        if "bias" in given:
            offsets = Quantized(given["bias"], given["bias_min"], given["bias_max"])
            (bias,) = formula(_times, [filters], offsets.wide(), offsets.step())
        else:
            (bias,) = formula(_zeros, [filters], stored.low, count=filters[0])
        return stored.wide(), stored.step(), bias, *stored.range
    norm = chain.norm.settings if chain.norm else {}
    factor, *rest = formula(
        _fold,
        [(*filters, *unit_shape(weight)[1:]), filters, filters, (1,), (1,)],
        *(given[name] for name in ("weight", "bias", *_STATISTICS) if name in given),
        eps=norm.get("eps"),
        fix_gamma=norm.get("fix_gamma", False),
        per_filter=per_filter,
    )
    return rescale(weight, factor, rounding="nearest", bounds=BOUNDS["int8"]), *rest


def _zeros(xp: Any, like: Any, *, count: int) -> Any:
    return [xp.zeros(count, like.dtype)]


def _is_relu(node: Any) -> bool:
    return node.op == "relu" or node.settings.get("act_type") == "relu"


def _run_quantized(
    chain: Chain, given: Mapping[str, Value], is_float: bool, low: float | None, high: float | None
) -> Value | Results:
    dtype = chain.output_dtype(is_float, low, high)
    data = Quantized(given["data"], given["data_min"], given["data_max"])
    weight, weight_step, bias, *weight_range = _integer_weights(chain, given, per_filter=dtype != "int32")
    sums, data_step = _run(chain.product, data.wide(), weight, no_bias=True), data.step()
    (one,) = constants(sums, 1)
    if dtype == "int32":
        limits = product_range(data.range, weight_range, data.dtype)
        (scale,) = formula(_per_product, [(1,)], data_step, weight_step)
    else:
        limits = () if is_float else constants(sums, low or 0, high or 0)
        scale = scale_of(limits, HALF_LEVELS[dtype]) if limits else one

    last = chain.last_activation if chain.add else chain.activation
    early = chain.activation if chain.add else None
    # A ReLU at the end, or a clip that the range lies within, is only a bound of the one rescaling.
    is_bound = last and (_is_relu(last) or (dtype == "uint8" and _clips_only_below(last, low, high)))
    is_direct = not early and (not last or is_bound)
    settings, unit = chain.product.settings, unit_shape(sums)
    axis = 1 if "kernel" in settings and not (settings["layout"] or "").endswith("C") else len(unit) - 1
    shape = (*unit[:axis], *bias.shape, *unit[axis + 1 :])
    first_scale = scale if is_direct else one
    terms: list[Any] = [sums, *formula(_terms, [shape, shape], data_step, weight_step, bias, first_scale)]
    if early:
        terms = [_run(early, rescale(*terms)), *constants(sums, 1, shape=unit), None]
    bottom, top = BOUNDS.get(dtype, (-float("inf"), float("inf")))
    if chain.add:
        added = Quantized(given["sum"], given["sum_min"], given["sum_max"]) if "sum" in given else data
        if dtype != "int32":  # MXNet writes the result over the addend, and saturates in that one's type too
            bottom, top = max(bottom, BOUNDS[added.dtype][0]), min(top, BOUNDS[added.dtype][1])
        terms.append((added.wide(), *formula(_times, [unit], added.step(), first_scale)))
    if not is_direct:
        real = _run(last, rescale(*terms)) if last else rescale(*terms)
        terms = [real, *formula(_times, [unit], scale, one)]
    bounds = (max(bottom, 0) if is_bound else bottom, top)
    if is_float:
        return rescale(*terms, bounds=bounds if is_bound else ())
    return call(cast, rescale(*terms, rounding="nearest", bounds=bounds), dtype=dtype), limits[0], limits[1]


def _clips_only_below(node: Any, low: float | None, high: float | None) -> bool:
    largest = max(abs(low or 0), abs(high or 0))
    return node.op == "clip" and node.settings["a_min"] == 0 and largest <= node.settings["a_max"]


def _ranges(*names: str) -> list[str]:
    return [f"{name}_{end}" for name in names for end in ("min", "max")]


def _conv_inputs(settings: Settings, count: int = 0) -> list[str]:
    arrays = Chain.of(settings["subgraphs"], "Convolution").arrays(settings["dedup_sum"])
    return arrays + _ranges(*(x for x in arrays if x in ("data", "sum") and settings["quantized"]))


def _dense_inputs(settings: Settings, count: int = 0) -> list[str]:
    arrays = Chain.of(settings["subgraphs"], "FullyConnected").arrays()
    ranged = arrays[:1] if settings["channel_wise_quantize"] else arrays
    return arrays + _ranges(*ranged if settings["quantized"] else ())


def _outputs(names: Sequence[str]) -> Callable[[Settings], Sequence[str]]:
    return lambda settings: (
        names if settings["quantized"] and not settings.get("enable_float_output") else names[:1]
    )


def _shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["subgraphs"]:
        _infer_in_body("shapes", inputs, outputs, settings)
    set_ranges(inputs, outputs, (1,))


def _output_options(settings: Settings) -> tuple[bool, float | None, float | None]:
    return (
        settings.get("enable_float_output", False),
        settings["min_calib_range"],
        settings["max_calib_range"],
    )


def _layer_dtypes(first: str) -> Rule:
    def rule(inputs: Slots, outputs: Slots, settings: Settings) -> None:
        if not settings["quantized"]:
            return _infer_in_body("dtypes", inputs, outputs, settings)
        require_eight_bits(inputs, "data", "sum")
        for name in ("weight", "bias", *_STATISTICS):
            inputs[name] = "int8" if "weight_min" in inputs.names else "float32"
        outputs[0] = Chain.of(settings["subgraphs"], first).output_dtype(*_output_options(settings))
        set_ranges(inputs, outputs, "float32")

    return rule


def _require_flag(name: str, stated: bool, node: Any) -> None:
    require(stated == bool(node), f"{name} is {stated}, which its subgraph contradicts")


@operator(
    "_sg_mkldnn_conv",
    composite=True,
    inputs=_conv_inputs,
    outputs=_outputs(("output", "output_min", "output_max")),
    state=lambda settings: [i for i, name in enumerate(_conv_inputs(settings)) if name in _STATISTICS[2:]],
    shapes=_shapes,
    dtypes=_layer_dtypes("Convolution"),
    amp="unchanged",
)
def sg_mkldnn_conv(
    *data: Array,
    subgraphs: tuple[Subgraph, ...] = (),
    quantized: bool = False,
    with_bn: bool = False,
    with_act: bool = False,
    with_sum: bool = False,
    with_postsum_act: bool = False,
    with_relu: bool = False,
    with_postsum_relu: bool = False,
    dedup_sum: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Array | Results:
    """Run a convolution, and after it any of BatchNorm, an activation, a sum and another activation.

    The weights are floats even if `quantized`. They are then rounded to int8 with the BatchNorm folded in,
    each filter over its own range if the output is calibrated. As in MXNet, a result with a sum also stays
    within the limits of the addend's dtype. BatchNorm always uses its moving statistics, and leaves them as
    they are. The `with_` flags must agree with the subgraph.

    Args:
        *data: The convolution's data, weight and any bias; BatchNorm's gamma, beta, moving mean and moving
            variance; and the addend. If `quantized`, the minimum and maximum of the data, and of the addend,
            come last.
        subgraphs: The one graph of the plain layers, whose nodes hold their attributes.
        quantized: Whether the data and the addend are int8 or uint8.
        with_bn: Whether a BatchNorm follows the convolution.
        with_act: Whether an activation follows, before any sum.
        with_sum: Whether an array of the output's shape is added.
        with_postsum_act: Whether an activation follows the sum.
        with_relu, with_postsum_relu: MXNet 1.4's spellings of `with_act` and `with_postsum_act`.
        dedup_sum: Whether the addend is the data itself, and so no input of its own.
        min_calib_range, max_calib_range: The real range of an 8-bit output, found by calibration. Give both
            or neither.

    Returns:
        An array of the convolution's output shape. If `quantized`, the two ends of its real range, each of
            shape (1,), follow. It is then int32 without calibration, uint8 after an activation without
            negative values, and otherwise int8.
    """
    chain = Chain.of(subgraphs, "Convolution")
    _require_flag("with_bn", with_bn, chain.norm)
    _require_flag("with_act", with_act or with_relu, chain.activation)
    _require_flag("with_sum", with_sum, chain.add)
    _require_flag("with_postsum_act", with_postsum_act or with_postsum_relu, chain.last_activation)
    names = _conv_inputs({"subgraphs": subgraphs, "quantized": quantized, "dedup_sum": dedup_sum})
    given = dict(zip(names, data))
    return (
        _run_quantized(chain, given, False, min_calib_range, max_calib_range)
        if quantized
        else chain.run(given)
    )


@operator(
    "_sg_mkldnn_fully_connected",
    composite=True,
    inputs=_dense_inputs,
    outputs=_outputs(RANGED),
    shapes=_shapes,
    dtypes=_layer_dtypes("FullyConnected"),
    amp="unchanged",
)
def sg_mkldnn_fully_connected(
    *data: Array,
    subgraphs: tuple[Subgraph, ...] = (),
    quantized: bool = False,
    enable_float_output: bool = False,
    with_eltwise: bool = False,
    with_relu: bool = False,
    channel_wise_quantize: bool | None = None,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Array | Results:
    """Run a fully connected layer, and after it any activation.

    Args:
        *data: The data, the weight and any bias. If `quantized`, the minimum and maximum of each come last,
            or with `channel_wise_quantize` only the data's.
        subgraphs: The one graph of the plain layers, whose nodes hold their attributes.
        quantized: Whether the data is int8 or uint8, and the weight and the bias are int8.
        enable_float_output: Whether to give real values in float32, without a range.
        with_eltwise: Whether an activation follows. It must agree with the subgraph.
        with_relu: MXNet 1.5's spelling of `with_eltwise`.
        channel_wise_quantize: Whether the weight and the bias are floats even if `quantized`. Each row is
            then rounded over its own range, unless the output is int32.
        min_calib_range, max_calib_range: The real range of an 8-bit output, found by calibration. Give both
            or neither.

    Returns:
        An array of the layer's output shape. If `quantized` and not `enable_float_output`, it is int8 over a
            calibrated range or else int32, and the two ends of its real range, each of shape (1,), follow.
            After an activation without negative values, uint8 replaces int8.
    """
    chain = Chain.of(subgraphs, "FullyConnected")
    _require_flag("with_eltwise", with_eltwise or with_relu, chain.activation)
    options = {"subgraphs": subgraphs, "quantized": quantized, "channel_wise_quantize": channel_wise_quantize}
    given = dict(zip(_dense_inputs(options), data))
    if not quantized:
        return chain.run(given)
    return _run_quantized(chain, given, enable_float_output, min_calib_range, max_calib_range)


def _attention_dtypes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    if settings["quantized"]:
        inputs[0], inputs["attention"] = "int8", "uint8"
        outputs[0] = product_dtype(*_output_options(settings))
    else:
        inputs[0] = inputs["attention"] = outputs[0] = "float32"
    set_ranges(inputs, outputs, "float32")


def _attention_facts(*ranges: str) -> dict[str, Any]:
    when = dict.fromkeys(ranges, lambda settings: settings["quantized"])
    rules = {"outputs": _outputs(RANGED), "shapes": _shapes, "dtypes": _attention_dtypes}
    return {"composite": True, "amp": "unchanged", "when": when, **rules}


@operator("_sg_mkldnn_selfatt_qk", **_attention_facts("min_qkv", "max_qkv"))
def sg_mkldnn_selfatt_qk(
    queries_keys_values: Array,
    min_qkv: Array | None = None,
    max_qkv: Array | None = None,
    *,
    subgraphs: tuple[Subgraph, ...] = (),
    heads: int,
    quantized: bool = False,
    enable_float_output: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Array | Results:
    """Compute the scores of self-attention as `interleaved_matmul_selfatt_qk` does, in floats or on int8.

    Args:
        queries_keys_values: Each head's query, key and value in turn, of shape (length, batch, heads * 3 *
            width). It is float32, or int8 if `quantized`.
        min_qkv, max_qkv: If `quantized`, its real range: float32, of shape (1,).
        subgraphs: The plain nodes that this one replaced. They serve only to infer shapes.
        heads: The number of attention heads.
        quantized: Whether the input is int8, with a range.
        enable_float_output: Whether to give real values in float32, without a range.
        min_calib_range, max_calib_range: The real range of an 8-bit output, found by calibration. Give both
            or neither.

    Returns:
        An array of scores, of shape (batch * heads, length, length). If `quantized` and not
            `enable_float_output`, it is int8 over a calibrated range or else int32, and the two ends of its
            real range, each of shape (1,), follow.
    """
    if not quantized:
        return call(interleaved_matmul_selfatt_qk, queries_keys_values, heads=heads)
    given = Quantized(queries_keys_values, min_qkv, max_qkv)
    scores = call(interleaved_matmul_selfatt_qk, given.wide(), heads=heads)
    dtype = product_dtype(enable_float_output, min_calib_range, max_calib_range)
    return finish_products(scores, given, given, dtype, calibration(scores, min_calib_range, max_calib_range))


@operator(
    "_sg_mkldnn_selfatt_valatt", **_attention_facts("min_qkv", "max_qkv", "min_attention", "max_attention")
)
def sg_mkldnn_selfatt_valatt(
    queries_keys_values: Array,
    attention: Array,
    min_qkv: Array | None = None,
    max_qkv: Array | None = None,
    min_attention: Array | None = None,
    max_attention: Array | None = None,
    *,
    subgraphs: tuple[Subgraph, ...] = (),
    heads: int,
    quantized: bool = False,
    enable_float_output: bool = False,
    min_calib_range: float | None = None,
    max_calib_range: float | None = None,
) -> Array | Results:
    """Mix the values by attention as `interleaved_matmul_selfatt_valatt` does, in floats or on 8 bits.

    Args:
        queries_keys_values: Each head's query, key and value in turn, of shape (length, batch, heads * 3 *
            width). It is float32, or int8 if `quantized`.
        attention: The weights, of shape (batch * heads, length, length). They are float32, or uint8 if
            `quantized`.
        min_qkv, max_qkv, min_attention, max_attention: If `quantized`, the real range of each input: float32,
            of shape (1,).
        subgraphs: The plain nodes that this one replaced. They serve only to infer shapes.
        heads: The number of attention heads.
        quantized: Whether the inputs are 8-bit, with ranges.
        enable_float_output: Whether to give real values in float32, without a range.
        min_calib_range, max_calib_range: The real range of an 8-bit output, found by calibration. Give both
            or neither.

    Returns:
        An array of shape (length, batch, heads * width). If `quantized` and not `enable_float_output`, it is
            int8 over a calibrated range or else int32, and the two ends of its real range, each of shape
            (1,), follow.
    """
    if not quantized:
        return call(interleaved_matmul_selfatt_valatt, queries_keys_values, attention, heads=heads)
    values = Quantized(queries_keys_values, min_qkv, max_qkv)
    weights = Quantized(attention, min_attention, max_attention)
    mixed = call(interleaved_matmul_selfatt_valatt, values.wide(), weights.wide(), heads=heads)
    dtype = product_dtype(enable_float_output, min_calib_range, max_calib_range)
    return finish_products(
        mixed, weights, values, dtype, calibration(mixed, min_calib_range, max_calib_range)
    )
