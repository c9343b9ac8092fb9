"""Operators that make, reshape, permute, join and split arrays.

Lengths that the graph takes from its inputs are read from `.shape`, so the batch and the image stay free.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from mxjax import ops
from mxjax._core.errors import MXNetError
from mxjax._core.graph.inference import declared_shape, infer_shapes
from mxjax._core.graph.nodes import Entry, Node
from mxjax._core.operator.attributes import Settings
from mxjax._core.operator.rules import UNKNOWN
from mxjax.export.flax.builder import Builder, Tensor, dtype_code, fields, number, rule
from mxjax.export.flax.rules.layers import is_only_flattened
from mxjax.ops.permuting import permutation

_CODES = {
    "shape": {0: "keep", -2: "rest", -3: "merge", -4: "split"},
    "newshape": {-2: "keep", -3: "drop", -4: "rest", -5: "merge", -6: "split"},
}


def length(x: Tensor, axis: int, field: int = 0) -> str:
    """A template for the length of MXNet's `axis`."""
    return f"{{{field}}}.shape[{x.order.index(axis % x.rank)}]"


def _shape(lengths: Sequence[str]) -> str:
    return f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"


def _reshaped(b: Builder, lengths: list[str], x: Tensor, *others: Tensor, **constants: Any) -> Tensor:
    """Three or more leading lengths that are kept become one slice of the shape."""
    kept = next((i for i, text in enumerate(lengths) if text != f"{{0}}.shape[{i}]"), len(lengths))
    lengths = [f"*{{0}}.shape[:{kept}]", *lengths[kept:]] if kept > 2 else lengths
    return b.emit(f"{{0}}.reshape({', '.join(lengths) or '()'})", x, *others, **constants)


@rule("Reshape _npx_reshape _np_reshape")
def _reshape(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if shuffled := _channel_shuffle(b, x):
        return shuffled
    attribute = "shape" if "shape" in s else "newshape"
    if s.get("target_shape") or 0 in x.shape:
        return None
    x, direction = b.plain(x), -1 if s.get("reverse") else 1
    meanings = _CODES[attribute] if "reverse" in s else {}
    remaining = [length(x, axis) for axis in range(x.rank)][::direction]
    codes, lengths = iter(s[attribute][::direction]), list[str]()
    for code in codes:
        meaning = meanings.get(code)
        count = {"rest": len(remaining), "merge": 2}.get(meaning or "", 1)
        taken, remaining = remaining[:count], remaining[count:]
        if meaning == "split":
            parts = next(codes), next(codes)
            lengths += [f"{taken[0]} // {max(parts)}" if part < 0 else str(part) for part in parts]
        elif meaning != "drop":
            lengths += [" * ".join(taken)] if meaning == "merge" else taken if meaning else [str(code)]
    computed = [i for i, text in enumerate(lengths) if " " in text]
    if computed and "-1" not in lengths:
        lengths[computed[0]] = "-1"
    lengths = lengths[::direction]
    before = b.node.inputs[0].node
    if before.calls(ops.reshape) and len(b.readers(before)) == 1 and not any("{" in text for text in lengths):
        earlier = b.tensors[before.inputs[0]]
        x = x if earlier.last else earlier
    # Lengths that the graph states are constants, in which the instances of a block may differ.
    stated = {f"size{i}": int(text) for i, text in enumerate(lengths) if text.isdigit()}
    lengths = [f"{{size{i}}}" if text.isdigit() else text for i, text in enumerate(lengths)]
    return _reshaped(b, lengths, x, **stated)


def _only_reader(b: Builder, node: Node | None) -> Node | None:
    return b.readers(node)[0] if node and len(b.readers(node)) == 1 else None


def _channel_shuffle(b: Builder, x: Tensor) -> Tensor | None:
    """Match: split the channels in two axes, swap those, and merge them again."""
    swap = _only_reader(b, b.node)
    merge = _only_reader(b, swap)
    if not (x.last and swap and merge and swap.calls(ops.swap_axis) and merge.calls(ops.reshape)):
        return None
    codes = b.node.settings.get("shape", ()), merge.settings["shape"]
    if {swap.settings["dim1"], swap.settings["dim2"]} != {1, 2} or codes != (
        (0, -4, b.shape[1], -1, -2),
        (0, -3, -2),
    ):
        return None
    if b.node.settings["reverse"] or merge.settings["reverse"]:
        return None
    shuffled = b.emit("channel_shuffle({}, {groups})", x, last=True, role="follower", groups=b.shape[1])
    b.tensors[Entry(swap)] = b.tensors[Entry(merge)] = dataclasses.replace(shuffled, shape=x.shape)
    return shuffled


@rule("Flatten")
def _flatten(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if x.rank == 2 or (x.last and is_only_flattened(b, b.node, by_dense=True)):
        return x
    return b.emit("{0}.reshape({0}.shape[0], -1)", b.plain(x)) if 0 not in x.shape else None


@rule("reshape_like")
def _reshape_like(b: Builder, s: Settings, x: Tensor, like: Tensor) -> Tensor:
    x, own = b.plain(x), range(x.rank)[s["lhs_begin"] : s["lhs_end"]]
    middle = [length(like, axis, 1) for axis in range(like.rank)[s["rhs_begin"] : s["rhs_end"]]]
    if len(middle) == like.rank and not like.last:
        middle = ["{1}.shape" if len(own) == x.rank else "*{1}.shape"]
    lengths = [length(x, axis) for axis in range(x.rank)]
    return _reshaped(b, [*lengths[: own.start], *middle, *lengths[own.stop :]], x, like)


@rule("expand_dims")
def _expand_dims(b: Builder, s: Settings, x: Tensor) -> Tensor:
    axis = s["axis"] % (x.rank + 1)
    return b.emit("{}[..., None]" if 1 < axis == x.rank else "{}[" + ":, " * axis + "None]", b.plain(x))


@rule("squeeze _np_squeeze")
def _squeeze(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    given = s["axis"]
    axes = [i for i, n in enumerate(x.shape) if n == 1] if given is None else [i % x.rank for i in given]
    if x.rank - len(axes) != len(b.shape):
        return b.emit("{}.reshape(1)", x)
    kept = [axis for axis in x.order if axis not in axes]
    x = x if kept == sorted(kept) and given is not None else b.plain(x)
    moved = tuple(sorted(x.order.index(axis) for axis in axes))
    return b.emit(f"{{}}.squeeze({'' if given is None else moved[0] if len(moved) == 1 else moved})", x)


@rule("transpose _np_transpose SwapAxis _np_moveaxis")
def _transpose(b: Builder, s: Settings, x: Tensor) -> Tensor:
    order = list(range(x.rank))
    if "dim1" in s:
        order[s["dim1"]], order[s["dim2"]] = order[s["dim2"]], order[s["dim1"]]
    elif "source" in s:
        moves = sorted((to % x.rank, source % x.rank) for source, to in zip(s["source"], s["destination"]))
        order = [axis for axis in order if all(axis != source for _, source in moves)]
        for to, source in moves:
            order.insert(to, source)
    else:
        order = permutation(s["axes"] or (), x.rank)
    last = x.rank > 2 and all(y and y.calls(ops.convolution, ops.pooling) for y in b.readers())
    result = Tensor(x.source, b.shape, x.dtype, last)
    moved = tuple(x.order.index(order[axis]) for axis in result.order)
    if moved == tuple(range(x.rank)) and not isinstance(x.source, Node):
        return result
    return b.emit("{}.T" if x.rank < 3 and moved != (0, 1) else f"{{}}.transpose{moved}", x, last=last)


@rule("depth_to_space space_to_depth")
def _move_blocks(b: Builder, s: Settings, x: Tensor) -> Tensor:
    name = b.node.op
    return b.emit(name + "({}, {block_size})", b.channels_last(x), last=True, block_size=s["block_size"])


@rule("Concat _rnn_param_concat _npi_concatenate")
def _concat(b: Builder, s: Settings, *inputs: Tensor) -> Tensor | None:
    axis = s["dim"] if "dim" in s else s["axis"]
    if axis is None or any(x.dtype != b.dtype for x in inputs):
        return None
    parts, last = b.alike(*inputs)
    call = f"jnp.concatenate([{fields(len(parts))}], axis={parts[0].axis(axis)})"
    return b.emit(call, *parts, last=last, role="concat") if len(parts) > 1 else parts[0]


@rule("stack _npi_stack")
def _stack(b: Builder, s: Settings, *inputs: Tensor) -> Tensor:
    return b.emit(f"jnp.stack([{fields(len(inputs))}], axis={s['axis']})", *map(b.plain, inputs))


@rule("SliceChannel _split_v2")
def _split(b: Builder, s: Settings, x: Tensor) -> list[Tensor]:
    if s["squeeze_axis"]:
        return b.emit_many(f"jnp.unstack({{}}, axis={s['axis']})", b.plain(x))
    count = s.get("num_outputs") or s["sections"]
    function = "array_split" if count and x.shape[s["axis"]] % count else "split"
    call = f"jnp.{function}({{}}, {count or list(s['indices'][1:])}, axis={x.axis(s['axis'])})"
    return b.emit_many(call, x, last=x.last)


@rule("reverse _npi_flip")
def _flip(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if not s["axis"] or not x.rank or len({i % x.rank for i in s["axis"]}) < len(s["axis"]):
        return None
    axes = tuple(map(x.axis, s["axis"]))
    return b.emit(f"jnp.flip({{}}, {axes[0] if len(axes) == 1 else axes})", x, last=x.last)


@rule("tile")
def _tile(b: Builder, s: Settings, x: Tensor) -> Tensor:
    return b.emit("jnp.tile({}, {reps})", b.plain(x), reps=s["reps"])


@rule("repeat")
def _repeat(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if not s["repeats"] or not x.rank:
        return None
    x, axis = (b.plain(x), "") if s["axis"] is None else (x, f", axis={x.axis(s['axis'])}")
    return b.emit(f"{{}}.repeat({{repeats}}{axis})", x, last=x.last, repeats=s["repeats"])


@rule("broadcast_to broadcast_axis broadcast_like _npi_broadcast_to")
def _broadcast(b: Builder, s: Settings, x: Tensor, like: Tensor | None = None) -> Tensor | None:
    if b.node.calls(ops.np_broadcast_to):
        is_plain = min(s["shape"], default=0) >= 0
        return b.emit("jnp.broadcast_to({}, {shape})", b.plain(x), shape=s["shape"]) if is_plain else None
    if like and (s["lhs_axes"] is None or s["rhs_axes"] is None):
        (x, like), last = b.alike(x, like)
        return b.emit("jnp.broadcast_to({}, {}.shape)", x, like, last=last)
    if like:
        new = {i % x.rank: length(like, j, 1) for i, j in zip(s["lhs_axes"], s["rhs_axes"])}
    else:
        pairs = zip(s["axis"], s["size"]) if "axis" in s else enumerate(s["shape"])
        new = {axis % x.rank: str(n) for axis, n in pairs if n or "axis" in s}
    if "axis" in s and len(new) == 1:
        return b.emit(
            f"{{}}.repeat({{size}}, axis={x.axis(s['axis'][0])})", x, last=x.last, size=s["size"][0]
        )
    shape = _shape([new.get(axis) or length(x, axis) for axis in x.order])
    return b.emit(f"jnp.broadcast_to({{0}}, {shape})", x, *filter(None, [like]), last=x.last)


def _typed(dtype: str, keyword: str = "") -> str:
    return "" if dtype == "float32" else f", {keyword}{dtype_code(dtype).text}"


@rule("_zeros _ones _full _zeros_without_dtype _npi_zeros _npi_ones")
def _filled(b: Builder, s: Settings) -> Tensor | None:
    declared = declared_shape(b.node) or (UNKNOWN,) * len(b.shape)
    lengths, inputs = list(map(str, b.shape)), list[Tensor]()
    for axis, stated in enumerate(declared):
        if stated == UNKNOWN and (found := _deciding_axis(b, axis)):
            lengths[axis] = length(found[0], found[1], len(inputs))
            inputs.append(found[0])
    if "value" not in s:
        function = "ones" if "ones" in b.node.op else "zeros"
        call = f"jnp.{function}({_shape(lengths)}{_typed(b.dtype)})"
        return b.emit(call, *inputs, role="start" if inputs else "")
    call = f"jnp.full({_shape(lengths)}, {{value}}, {dtype_code(b.dtype).text})"
    return b.emit(call, *inputs, value=number(s["value"], b.dtype)) if "float" in b.dtype else None


def _deciding_axis(b: Builder, axis: int) -> tuple[Tensor, int] | None:
    """The input's axis from which inference filled in this node's: when that one doubles, so does this."""
    size = b.shape[axis]
    equal = [(name, i) for name, x in b.inputs.items() for i, n in enumerate(x.shape) if n == size]
    for changed in [*([pair] for pair in equal), [pair for pair in equal if pair[1] == equal[0][1]], equal]:
        key = ("doubled", *changed)
        if key not in b.shared:
            shapes = {node: b.types.shapes[Entry(node)] for node in b.graph.variables}
            for node, shape in shapes.items():
                shapes[node] = tuple(n * (1 + ((node.name, i) in changed)) for i, n in enumerate(shape or ()))
            try:
                b.shared[key] = infer_shapes(b.graph, shapes, dtypes=b.types.dtypes)
            except MXNetError:
                b.shared[key] = None
        if changed and b.shared[key] and b.shared[key][Entry(b.node)][axis] == 2 * size:
            return b.inputs[changed[0][0]], changed[0][1]
    return None


@rule("zeros_like ones_like")
def _filled_like(b: Builder, s: Settings, x: Tensor) -> Tensor:
    return b.emit(f"jnp.{b.node.op}({{}})", x, last=x.last)


@rule("_arange _npi_arange _contrib_arange_like")
def _arange(b: Builder, s: Settings, like: Tensor | None = None) -> Tensor | None:
    start, step = (number(s[name], b.dtype) for name in ("start", "step"))
    start = 0 if not like and s["stop"] is None and not s["infer_range"] else start
    is_whole = b.dtype in ("int32", "int64") and isinstance(start + step, int)
    if s["repeat"] != 1 or not (is_whole or b.dtype in ("float32", "float64")):
        return None
    size = (
        (length(like, s["axis"]) if s["axis"] is not None else "{0}.size")
        if like
        else str(math.prod(b.shape))
    )
    given = ("start", start, 0), ("step", step, 1)
    constants: dict[str, Any] = {name: x for name, x, usual in given if x != usual}
    call = (
        "{start} + " * bool(start)
        + "{step} * " * (step != 1)
        + f"jnp.arange({size}, dtype={dtype_code(b.dtype).text})"
    )
    if like and s["axis"] is None:
        call, like = f"({call}).reshape({{0}}.shape)", b.plain(like)
    return b.emit(call, *filter(None, [like]), **constants)


@rule("shape_array size_array")
def _shape_array(b: Builder, s: Settings, x: Tensor) -> Tensor | None:
    if not x.rank:
        return None
    return b.emit(
        "jnp.array({}.shape)" if b.node.calls(ops.shape_array) else "jnp.array([{}.size])", b.plain(x)
    )
