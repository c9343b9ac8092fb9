"""Pooling, resizing and padding of feature maps."""

import dataclasses
from typing import Any

from mxjax._core.kernels.windows import Window, is_channels_last
from mxjax._core.operator.attributes import Settings
from mxjax.export.flax.builder import Builder, Tensor, fields, number, rule
from mxjax.export.flax.rules.layers import is_only_flattened, keywords


def _global_pool(b: Builder, x: Tensor, method: str) -> Tensor:
    axes = tuple(range(1, x.rank - 1)) if x.rank > 3 else 1
    if is_only_flattened(b, b.node):
        pooled = b.emit(f"{{}}.{method}(axis={axes})", x, role="mean")
        return dataclasses.replace(pooled, shape=(x.shape[0], x.shape[x.order[-1]]))
    return b.emit(f"{{}}.{method}(axis={axes}, keepdims=True)", x, last=x.last, role="mean")


@rule("Pooling Pooling_v1")
def _pooling(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    kind, convention, is_old = s["pool_type"], s["pooling_convention"], "layout" not in s
    if kind == "lp":
        return None
    x = b.plain(x) if is_channels_last(s.get("layout"), x.rank - 2) else b.channels_last(x)
    if s["global_pool"]:
        return _global_pool(b, x, "mean" if kind == "avg" else kind)
    window = Window.of(s["kernel"], s["stride"], (), () if convention == "same" else s["pad"])
    # Padding the end by this much gives MXNet's number of windows, whatever the size of the input.
    extra = {"valid": (1,) * window.rank, "full": window.stride, "same": window.kernel}[convention]
    padding = tuple((p, p + n - 1) for p, n in zip(window.pad, extra))
    if any(after >= k for (_, after), k in zip(padding, window.kernel)):
        return None  # a window may lie wholly outside
    overhangs, is_padded = max(extra) > 1, any(window.pad)
    counts_pad = is_old or kind == "sum" or (s["count_include_pad"] is not False and is_padded)
    if is_padded and (kind == "max" if is_old else kind == "avg" and counts_pad and overhangs):
        widths = ((0, 0), *((p, p) for p in window.pad), (0, 0))
        x = dataclasses.replace(x, source=b.emit("jnp.pad({}, {widths})", x, widths=widths).source)
        padding, counts_pad = tuple((0, n - 1) for n in extra), False
    options: dict[str, Any] = {"strides": window.stride} if max(window.stride) > 1 else {}
    if any(map(any, padding)):
        is_same = not options and all(p == q == (k - 1) / 2 for (p, q), k in zip(padding, window.kernel))
        options["padding"] = "SAME" if is_same else padding
        options |= {"count_include_pad": False} if kind == "avg" and not counts_pad else {}
    call = f"nnx.{'max' if kind == 'max' else 'avg'}_pool({{}}, {{window}}{keywords(options)})"
    call += "".join(f" * {k}" for k in window.kernel if kind == "sum")
    return b.emit(call, x, last=x.last, window=window.kernel, **options)


@rule("_contrib_AdaptiveAvgPooling2D")
def _adaptive_avg_pooling(b: Builder, s: Settings, x: Tensor) -> Tensor:
    x = b.channels_last(x)
    if b.shape[2:] == (1, 1):
        return _global_pool(b, x, "mean")
    return b.emit("adaptive_avg_pool({}, {size})", x, last=True, size=b.shape[2:])


@rule("_contrib_BilinearResize2D")
def _bilinear_resize(b: Builder, s: Settings, x: Tensor, like: Tensor | None = None) -> Tensor | None:
    x, end = b.channels_last(x), ")" if s["align_corners"] else ", align_corners=False)"
    scales = s["scale_height"], s["scale_width"]
    if like:
        return b.emit(f"resize({{}}, {{}}.shape[{'1:3' if like.last else '2:'}]{end}", x, like, last=True)
    if s["mode"] == "size" and scales == (None, None):
        return b.emit("resize({}, {size}" + end, x, last=True, size=b.shape[2:])
    if s["mode"] == "size" and all(scale and float(scale).is_integer() for scale in scales):
        size = f"({int(scales[0])} * {{0}}.shape[1], {int(scales[1])} * {{0}}.shape[2])"
        return b.emit(f"resize({{0}}, {size}{end}", x, last=True)
    return None


@rule("UpSampling")
def _up_sampling(b: Builder, s: Settings, *inputs: Tensor) -> Tensor | None:
    if s["sample_type"] != "nearest":
        return None
    parts = [
        b.emit("upsample({}, {scale})", b.channels_last(x), last=True, scale=b.shape[2] // x.shape[2])
        for x in inputs
    ]
    if len(parts) == 1:
        return parts[0]
    join = "jnp.concatenate([{}], axis=-1)" if s["multi_input_mode"] == "concat" else "sum([{}])"
    return b.emit(join.format(fields(len(parts))), *parts, last=True)


@rule("LRN")
def _lrn(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if s["nsize"] % 2 == 0:
        return None
    given = {"alpha": (s["alpha"], 1e-4), "beta": (s["beta"], 0.75), "k": (s["knorm"], 2)}
    options: dict[str, Any] = {
        name: number(v) for name, (v, default) in given.items() if number(v) != default
    }
    call = f"local_response_norm({{}}, {{size}}{keywords(options)})"
    return b.emit(call, b.channels_last(x), last=True, role="follower", size=s["nsize"], **options)


@rule("Pad _npi_pad")
def _pad(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    widths = s["pad_width"]
    pairs = tuple(zip(widths[::2], widths[1::2])) if isinstance(widths[0], int) else tuple(map(tuple, widths))
    is_known = s["mode"] in ("constant", "edge", "reflect") and s.get("reflect_type", "even") == "even"
    if not is_known or len(pairs) != x.rank or min(map(min, pairs)) < 0 or not x.is_float:
        return None
    options: dict[str, Any] = {"mode": s["mode"]} if s["mode"] != "constant" else {}
    if s["mode"] == "constant" and s["constant_value"]:
        options["constant_values"] = number(s["constant_value"], x.dtype)
    call = f"jnp.pad({{}}, {{widths}}{keywords(options)})"
    return b.emit(call, x, last=x.last, widths=tuple(pairs[i] for i in x.order), **options)
