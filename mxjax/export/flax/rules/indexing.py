"""Slices, look-ups and sorting."""

from collections.abc import Mapping
from typing import Any

from mxjax._core.operator.attributes import Settings
from mxjax.export.flax.builder import Builder, Tensor, dtype_code, rule
from mxjax.export.flax.rules.layers import indices
from mxjax.export.flax.rules.shapes import length
from mxjax.ops.slicing import region


def _sliced(b: Builder, x: Tensor, parts: Mapping[int, str], *others: Tensor, **constants: Any) -> Tensor:
    """`parts` has a slice for some of MXNet's axes."""
    index = [parts.get(axis, ":") for axis in x.order]
    used = [i for i, part in enumerate(index) if part != ":"]
    if not used:
        return x
    is_trailing = used[0] > 1 and used[-1] == x.rank - 1
    index = ["...", *index[used[0] :]] if is_trailing else index[: used[-1] + 1]
    return b.emit(f"{{0}}[{', '.join(index)}]", x, *others, last=x.last, **constants)


@rule("slice slice_axis")
def _slice(b: Builder, s: Settings, x: Tensor) -> Tensor:
    if "axis" in s:
        slices = {s["axis"] % x.rank: slice(s["begin"], s["end"])}
    else:
        slices = dict(enumerate(region(x.rank, s["begin"], s["end"], s["step"])))
    parts, constants = {}, dict[str, int]()
    for axis, part in slices.items():
        is_forward, suffix = (part.step or 1) > 0, "" if "axis" in s else axis
        is_to_end = x.last and axis == 1 and is_forward and part.stop == x.shape[1]
        given = {
            f"start{suffix}": part.start or None if is_forward else part.start,
            f"stop{suffix}": None if is_to_end else part.stop,
        }
        bounds = ["" if bound is None else f"{{{name}}}" for name, bound in given.items()]
        parts[axis] = ":".join(bounds + [str(part.step)] * (part.step not in (None, 1)))
        constants |= {name: bound for name, bound in given.items() if bound is not None}
    return _sliced(b, x, parts, **constants)


@rule("slice_like")
def _slice_like(b: Builder, s: Settings, x: Tensor, like: Tensor) -> Tensor:
    like = b.shape_source(1)
    axes = [axis % x.rank for axis in s["axes"] or range(x.rank)]
    return _sliced(b, x, {axis: ":" + length(like, axis, 1) for axis in axes}, like)


@rule("Crop")
def _crop(b: Builder, s: Settings, x: Tensor, like: Tensor | None = None) -> Tensor | None:
    if s["center_crop"]:
        return None
    parts = {}
    for axis, start, size in zip((2, 3), s["offset"], s["h_w"]):
        stop = f"{start} + " * bool(start) + length(like, axis, 1) if like else start + size
        parts[axis] = f"{start or ''}:{stop}"
    return _sliced(b, x, parts, *filter(None, [like]))


@rule("take")
def _take(b: Builder, s: Settings, x: Tensor, index: Tensor) -> Tensor:
    mode = "wrap" if s["mode"] == "wrap" else "clip"
    return b.emit(f'jnp.take({{}}, {{}}, axis={s["axis"]}, mode="{mode}")', b.plain(x), indices(b, index))


@rule("pick")
def _pick(b: Builder, s: Settings, x: Tensor, index: Tensor) -> Tensor | None:
    if s["mode"] == "wrap" or index.rank != x.rank - 1:
        return None
    picked = b.emit(f"pick({{}}, {{}}, {s['axis']})", b.plain(x), b.plain(index))
    return b.emit(f"jnp.expand_dims({{}}, {s['axis']})", picked) if s["keepdims"] else picked


@rule("gather_nd")
def _gather_nd(b: Builder, s: Settings, x: Tensor, index: Tensor) -> Tensor:
    array = "jnp.asarray({})" if x in b.inputs.values() else "{}"  # an input may be NumPy's
    return b.emit(array + "[tuple({})]", b.plain(x), indices(b, index))


@rule("one_hot")
def _one_hot(b: Builder, s: Settings, index: Tensor) -> Tensor | None:
    dtype = "" if b.dtype == "float32" else f", dtype={dtype_code(b.dtype).text}"
    is_plain = (s["on_value"], s["off_value"]) == (1, 0)
    return (
        b.emit(f"nnx.one_hot({{}}, {{depth}}{dtype})", indices(b, index), depth=s["depth"])
        if is_plain
        else None
    )


@rule("sort argsort")
def _sort(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if s["axis"] is None or not x.rank:
        return None
    call = f"jnp.{b.node.op}({{}}, axis={x.axis(s['axis'])}{', descending=True' * (not s['is_ascend'])})"
    return b.emit(call + f".astype({dtype_code(b.dtype).text})" * ("dtype" in s), x, last=x.last)


@rule("topk")
def _topk(b: Builder, s: Settings, x: Tensor) -> list[Tensor] | None:
    is_last_axis = s["axis"] is not None and x.rank and s["axis"] % x.rank == x.rank - 1
    if not is_last_axis or s["is_ascend"] or s["k"] < 1 or s["ret_typ"] == "mask":
        return None
    values, found = b.emit_many("jax.lax.top_k({}, {k})", b.plain(x), outputs=("values", "indices"), k=s["k"])
    found = b.emit(f"{{}}.astype({dtype_code(s['dtype']).text})", found)
    found = Tensor(found.source, found.shape, s["dtype"])
    return {"value": [values], "indices": [found], "both": [values, found]}[s["ret_typ"]]


@rule("_np_cumsum")
def _cumsum(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if (
        s["axis"] is None
        or not x.rank
        or b.dtype != x.dtype
        or x.dtype not in ("float32", "float64", "int32")
    ):
        return None
    return b.emit(f"{{}}.cumsum(axis={x.axis(s['axis'])})", x, last=x.last)
