"""Layers with weights, and dropout. Where Flax's layer cannot hold a weight, it stays a plain parameter."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from mxjax import ops
from mxjax._core.graph.nodes import Node
from mxjax._core.kernels.windows import is_channels_last
from mxjax._core.operator.attributes import Settings
from mxjax.export.flax.builder import Builder, Tensor, dtype_code, number, rule
from mxjax.export.flax.program import Constructor, Member
from mxjax.ops.convolutions import transposed_window, window_of

_WINDOW = {"strides": 1, "kernel_dilation": 1, "use_bias": True}
CONV = Constructor("nnx.Conv", 3, _WINDOW | {"feature_group_count": 1})
CONV_TRANSPOSE = Constructor("nnx.ConvTranspose", 3, _WINDOW)
LINEAR = Constructor("nnx.Linear", 2, {"use_bias": True})
EMBED = Constructor("nnx.Embed", 2)
BATCH_NORM = Constructor(
    "nnx.BatchNorm", 1, {"axis": -1, "momentum": 0.99, "epsilon": 1e-5, "use_scale": True}
)
LAYER_NORM = Constructor("nnx.LayerNorm", 1, {"epsilon": 1e-6, "reduction_axes": -1, "feature_axes": -1})
INSTANCE_NORM = Constructor("nnx.InstanceNorm", 1, {"epsilon": 1e-6})
DROPOUT = Constructor("nnx.Dropout", 1, {"broadcast_dims": ()})
PRELU = Constructor("PReLU", 1, takes_rngs=False)


def _one_or_each(values: tuple[Any, ...]) -> Any:
    return values[0] if len(set(values)) == 1 and isinstance(values[0], int) else values


@functools.cache
def _with_dtype(constructor: Constructor) -> Constructor:
    """A layer that is given a dtype is of another kind, so that no block mixes the two."""
    return dataclasses.replace(constructor)


def _layer(
    b: Builder, constructor: Constructor, x: Tensor, holds: Any, contents: Any, **arguments: Any
) -> Member:
    if x.dtype != "float32":  # BatchNorm keeps float32 parameters, as in MXNet
        arguments["dtype" if constructor is BATCH_NORM else "param_dtype"] = dtype_code(x.dtype)
        constructor = _with_dtype(constructor)
    return b.layer(constructor, holds, contents, **arguments)


def _add_bias(b: Builder, x: Tensor, bias: Tensor | None) -> Tensor:
    if not bias:
        return x
    return b.emit("{} + {}" + ".ravel()" * (bias.rank > 1), x, bias, last=x.last, role="follower")


@rule("Convolution Convolution_v1")
def _convolution(b: Builder, s: Settings, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    window, groups = window_of(s), s["num_group"]
    already = is_channels_last(s["layout"], window.rank)
    x = b.plain(x) if already else b.channels_last(x)
    if not b.owns(weight, bias):
        size = "DHW"[-window.rank :]
        layouts = (f"N{size}C", f"O{size}I" if already else f"OI{size}", f"N{size}C")
        options: dict[str, Any] = {"rhs_dilation": window.dilate} if max(window.dilate) > 1 else {}
        options |= {"dimension_numbers": layouts} | ({"feature_group_count": groups} if groups > 1 else {})
        call = "jax.lax.conv_general_dilated({}, {}, {strides}, {padding}" + keywords(options) + ")"
        options |= {"strides": window.stride, "padding": tuple((p, p) for p in window.pad)}
        return _add_bias(b, b.emit(call, x, b.plain(weight), last=x.last, role="layer", **options), bias)
    kernel = (
        np.moveaxis(b.array(weight), 0, -1) if already else np.moveaxis(b.array(weight), (1, 0), (-2, -1))
    )
    layer = _layer(
        b,
        CONV,
        x,
        [weight, bias],
        {"kernel": kernel, "bias": bias and b.array(bias)},
        form=already,
        in_features=kernel.shape[-2] * groups,
        out_features=s["num_filter"],
        kernel_size=window.kernel,
        strides=_one_or_each(window.stride),
        padding=_one_or_each(window.pad),
        kernel_dilation=_one_or_each(window.dilate),
        feature_group_count=groups,
        use_bias=bool(bias),
    )
    is_depthwise = groups > 1 and kernel.shape[-2] == 1
    return b.emit("{}({})", layer, x, last=x.last, role="depthwise" if is_depthwise else "layer")


def keywords(options: dict[str, Any]) -> str:
    """The end of a call's template, for these constants."""
    return "".join(f", {name}={{{name}}}" for name in options)


@rule("Deconvolution")
def _deconvolution(
    b: Builder, s: Settings, x: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor | None:
    window, groups = window_of(s), s["num_group"]
    if is_channels_last(s["layout"], window.rank) or not b.owns(weight, bias) or any(s["target_shape"]):
        return None
    window, adj = transposed_window(window, x.shape[2:], s["adj"], ())
    grouped = b.array(weight).reshape(groups, x.shape[1] // groups, -1, *window.kernel)
    kernel = np.moveaxis(grouped, (1, 0, 2), (-3, -2, -1)).reshape(*window.kernel, -1, s["num_filter"])
    padding = tuple((e - 1 - p, e - 1 - p + a) for e, p, a in zip(window.extent, window.pad, adj))
    # Flax's transposed convolution has no groups. It is a plain one on a dilated input, and that has them.
    layer = _layer(
        b,
        _GROUPED_TRANSPOSE if groups > 1 else CONV_TRANSPOSE,
        x,
        [weight, bias],
        {"kernel": np.flip(kernel, tuple(range(window.rank))), "bias": bias and b.array(bias)},
        in_features=x.shape[1],
        out_features=s["num_filter"],
        kernel_size=window.kernel,
        **{"input_dilation" if groups > 1 else "strides": _one_or_each(window.stride)},
        padding=padding if any(adj) else _one_or_each(tuple(before for before, _ in padding)),
        kernel_dilation=_one_or_each(window.dilate),
        **({"feature_group_count": groups} if groups > 1 else {}),
        use_bias=bool(bias),
    )
    return b.emit("{}({})", layer, b.channels_last(x), last=True, role="layer")


_GROUPED_TRANSPOSE = Constructor("nnx.Conv", 3, CONV.defaults)


def is_only_flattened(b: Builder, node: Node | None, by_dense: bool = False) -> bool:
    """Whether all that reads a node, perhaps after dropout, flattens it. Or, `by_dense`, is a dense layer."""

    def flattens(reader: Node | None) -> bool:
        if reader and reader.calls(ops.dropout) and not reader.settings["axes"]:
            return all(x and not x.calls(ops.dropout) and flattens(x) for x in b.readers(reader))
        if reader and reader.calls(ops.fully_connected):
            return reader.settings["flatten"] and all(not x.node.operator for x in reader.inputs[1:])
        return bool(reader and reader.calls(ops.flatten) and not by_dense)

    return all(map(flattens, b.readers(node)))


@rule("FullyConnected")
def _fully_connected(
    b: Builder, s: Settings, x: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor | None:
    readers = b.readers(weight.source) if isinstance(weight.source, Node) else ()
    is_tied = any(reader and reader.calls(ops.embedding) for reader in readers) and b.owns(weight)
    is_layer = b.owns(weight, bias) and not is_tied
    # The kernel's rows can follow a feature map's order, which saves a transpose.
    follows = x.last and s["flatten"] and is_layer and len(readers) == 1
    x, shape = x if follows else b.plain(x), x.shape
    if s["flatten"] and x.rank != 2:
        x = b.emit("{0}.reshape({0}.shape[0], -1)", x)
    if is_tied:
        return _add_bias(b, b.emit("{}.attend({})", _table(b, weight), x, role="layer"), bias)
    if not is_layer:
        return _add_bias(b, b.emit("{} @ {}.T", x, weight, role="layer"), bias)
    matrix = b.array(weight)
    if follows:
        matrix = np.moveaxis(matrix.reshape(-1, shape[1], math.prod(shape[2:])), 1, 2).reshape(matrix.shape)
    layer = _layer(
        b,
        LINEAR,
        x,
        [weight, bias],
        {"kernel": matrix.T, "bias": bias and b.array(bias).ravel()},
        in_features=matrix.shape[1],
        out_features=matrix.shape[0],
        use_bias=bool(bias),
    )
    return b.emit("{}({})", layer, x, role="layer")


def _table(b: Builder, weight: Tensor) -> Member:
    assert isinstance(weight.source, Node)
    name, (count, features) = b.name_of(weight.source), weight.shape
    name = name[:-1] if len(name) > 1 and name[-1] == "weight" else name
    contents = {"embedding": b.array(weight)}
    return _layer(b, EMBED, weight, [weight], contents, name=name, num_embeddings=count, features=features)


def indices(b: Builder, x: Tensor) -> Tensor:
    x = b.plain(x)
    return x if x.dtype in ("int32", "int64") else b.emit("{}.astype(int)", x)


@rule("Embedding _contrib_SparseEmbedding")
def _embedding(b: Builder, s: Settings, x: Tensor, weight: Tensor) -> Tensor:
    if not b.owns(weight) or not weight.is_float:
        return b.emit('jnp.take({}, {}, axis=0, mode="clip")', weight, indices(b, x))
    clipped = b.emit("{}.clip(0, {last_index})", indices(b, x), last_index=s["input_dim"] - 1)
    return b.emit("{}({})", _table(b, weight), clipped, role="layer")


@rule("BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU")
def _batch_norm(b: Builder, s: Settings, x: Tensor, *weights: Tensor) -> Tensor | None:
    if s["output_mean_var"] or not b.owns(*weights):
        return None
    gamma, beta, mean, variance = map(b.array, weights)
    axis = s.get("axis", 1) % x.rank
    x = b.channels_last(x) if axis == 1 else x
    layer = _layer(
        b,
        BATCH_NORM,
        x,
        weights,
        {"scale": None if s["fix_gamma"] else gamma, "bias": beta, "mean": mean, "var": variance},
        num_features=len(beta),
        axis=x.axis(axis),
        momentum=number(s["momentum"]),
        epsilon=number(s["eps"]),
        use_scale=not s["fix_gamma"],
    )
    call = "{}({}, use_running_average=True)" if s["use_global_stats"] else "{}({})"
    y = b.emit(call, layer, x, last=x.last, role="norm")
    with_relu = b.node.calls(ops.batch_norm_with_relu)
    return b.emit("nnx.relu({})", y, last=x.last, role="follower") if with_relu else y


@rule("LayerNorm")
def _layer_norm(b: Builder, s: Settings, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor | None:
    if s["output_mean_var"] or not b.owns(gamma, beta):
        return None
    axis, contents = x.axis(s["axis"]), {"scale": b.array(gamma), "bias": b.array(beta)}
    options = {"epsilon": number(s["eps"]), "reduction_axes": axis, "feature_axes": axis}
    layer = _layer(b, LAYER_NORM, x, [gamma, beta], contents, num_features=gamma.shape[0], **options)
    return b.emit("{}({})", layer, x, last=x.last, role="trailer")


@rule("InstanceNorm")
def _instance_norm(b: Builder, s: Settings, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor | None:
    if not b.owns(gamma, beta):
        return None
    contents = {"scale": b.array(gamma), "bias": b.array(beta)}
    options = {"num_features": gamma.shape[0], "epsilon": number(s["eps"])}
    layer = _layer(b, INSTANCE_NORM, x, [gamma, beta], contents, **options)
    return b.emit("{}({})", layer, b.channels_last(x), last=True, role="norm")


@rule("GroupNorm")
def _group_norm(b: Builder, s: Settings, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor | None:
    """MXNet has a scale for each group, where `nnx.GroupNorm` has one for each channel."""
    if s["output_mean_var"] or not b.owns(gamma, beta):
        return None
    x, contents = b.channels_last(x), {"scale": b.array(gamma), "bias": b.array(beta)}
    options = {"epsilon": number(s["eps"]), "reduction_axes": (1, 3), "feature_axes": 2}
    layer = _layer(b, LAYER_NORM, x, [gamma, beta], contents, num_features=s["num_groups"], **options)
    sizes = {"groups": s["num_groups"], "group_size": x.shape[1] // s["num_groups"]}
    groups = b.emit("{0}.reshape({0}.shape[0], -1, {groups}, {group_size})", x, **sizes)
    return b.emit("{}({}).reshape({}.shape)", layer, groups, x, last=True, role="follower")


@rule("Dropout")
def _dropout(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if s["p"] in (0, 1):
        return None if s["p"] else x
    layer = b.layer(DROPOUT, rate=number(s["p"]), broadcast_dims=tuple(map(x.axis, s["axes"])))
    call = "{}({}, deterministic=False)" if s["mode"] == "always" else "{}({})"
    return Tensor(b.emit(call, layer, x, role="trailer").source, x.shape, x.dtype, x.last)


@rule("LeakyReLU")
def _leaky_relu(b: Builder, s: Settings, x: Tensor, gamma: Tensor | None = None) -> Tensor | None:
    if gamma:
        if x.rank < 2 or gamma.shape not in ((1,), x.shape[1:2]):
            return None
        x = b.channels_last(x)
        if not b.owns(gamma):
            return b.emit("jnp.where({0} > 0, {0}, {1} * {0})", x, gamma, last=x.last, role="follower")
        layer = b.layer(PRELU, [gamma], {"slope": b.array(gamma)}, features=gamma.shape[0])
        return b.emit("{}({})", layer, x, last=x.last, role="follower")
    call = {
        "leaky": "nnx.leaky_relu({}, {slope})",
        "elu": "nnx.elu({}, {slope})",
        "selu": "nnx.selu({})",
        "gelu": "nnx.gelu({}, approximate=False)",
    }.get(s["act_type"])
    slope: dict[str, Any] = {"slope": number(s["slope"], x.dtype)} if "slope" in (call or "") else {}
    return b.emit(call, x, last=x.last, role="follower", **slope) if call else None
