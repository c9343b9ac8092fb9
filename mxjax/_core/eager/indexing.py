"""Reading and writing `x[key]`. Positions are traced, so a loop over them compiles once."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from mxjax._core.arrays import Shape, at_least_vector, convert
from mxjax._core.eager import execution, tape, views
from mxjax._core.eager.cells import IN_PLACE
from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import filled, host_copy, place
from mxjax._core.jax_compat import Tracer, is_tracing
from mxjax._core.runtime.devices import is_on_one_cpu, to_host
from mxjax._core.runtime.executable import Executable, Lookup
from mxjax._core.sparse.base import MAX_LENGTH
from mxjax._core.sparse.indices import capacity_for
from mxjax.base import BadIndexError, BadTypeError, BadValueError

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray


class _Form(NamedTuple):
    """What is static in a key. It selects a strided box, and then perhaps items in that by arrays."""

    lengths: Shape
    steps: Shape
    pattern: tuple[str, ...]
    """For a key with arrays: "slice", "array" or "new" for each of its parts."""
    shape: Shape
    """The result's, by NumPy's rules."""


class _Selection(NamedTuple):
    form: _Form
    starts: list[int | None]
    """The box's lowest position on each axis, or None where it takes the whole axis."""
    indices: list[Any]
    backwards: bool
    """A slice ends before it starts."""


def _expanded(key: Any, rank: int) -> list[Any]:
    """The key's parts, with one for each axis besides any None."""
    parts = list(key) if isinstance(key, tuple) else [key]
    dots = [i for i, part in enumerate(parts) if part is Ellipsis]
    used = sum(part is not None for part in parts) - len(dots)
    if len(dots) > 1:
        raise BadIndexError("an index can have only one ellipsis")
    if used > rank:
        raise BadIndexError(f"too many indices ({used}) for an array with {rank} dimensions")
    at = dots[0] if dots else len(parts)
    parts[at : at + 1] = [slice(None)] * (rank - used)
    return parts


def _position(index: int, axis: int, length: int) -> int:
    if not -length <= index < length:
        raise BadIndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index % length


def _index_array(part: Any, axis: int, length: int) -> Any:
    """An array of positions. Floats truncate, and as in MXNet a mask is read as the positions 0 and 1."""
    if isinstance(part, Handle | jax.Array):
        part = part._storage.borrow() if isinstance(part, Handle) else part
        if part.dtype == bool:
            raise BadValueError(
                "an NDArray cannot be indexed with a boolean one; use nd.contrib.boolean_mask"
            )
        if isinstance(part, Tracer):
            return part.astype(jnp.int32)
    elif not isinstance(part, list | tuple | range | np.ndarray | int | np.integer):
        raise BadValueError(f"an NDArray cannot be indexed with {part!r:.60} of type {type(part).__name__}")
    positions = host_copy(to_host(part) if isinstance(part, jax.Array) else part, np.dtype("int64"))
    if positions.size:
        for index in int(positions.min()), int(positions.max()):
            if _position(index, axis, length) >= 2**31 or index < -(2**31):
                raise BadIndexError(f"index {index} in an index array is past the limit of 2**31 - 1")
    return positions.astype(np.int32)


def _span(part: slice, length: int) -> range:
    try:
        return range(*part.indices(length))
    except TypeError:
        raise BadTypeError(f"a slice takes integers or None, not {part!r:.80}") from None
    except ValueError:
        raise BadValueError("a slice's step cannot be 0") from None


def _select(key: Any, shape: Shape) -> _Selection:
    parts = _expanded(key, len(shape))
    advanced = not all(part is None or isinstance(part, int | np.integer | slice) for part in parts)
    spans: list[range] = []
    pattern, indices, result = [], [], []
    for part in parts:
        axis = len(spans)
        if part is None:
            pattern.append("new")
            result.append(1)
        elif isinstance(part, slice):
            spans.append(_span(part, shape[axis]))
            pattern.append("slice")
            result.append(len(spans[-1]))
        elif advanced:
            spans.append(range(shape[axis]))
            pattern.append("array")
            indices.append(_index_array(part, axis, shape[axis]))
        else:
            position = _position(operator.index(part), axis, shape[axis])
            spans.append(range(position, position + 1))
    if advanced:
        result = _advanced_shape(pattern, result, indices)
    steps = tuple([span.step if len(span) > 1 else 1 for span in spans])
    form = _Form(tuple(map(len, spans)), steps, tuple(pattern) if advanced else (), tuple(result))
    starts = [None if len(span) in (0, n) else min(span[0], span[-1]) for span, n in zip(spans, shape)]
    return _Selection(form, starts, indices, any((span.stop - span.start) * span.step < 0 for span in spans))


def _advanced_shape(pattern: Sequence[str], others: list[int], indices: Sequence[Any]) -> list[int]:
    shapes = [index.shape for index in indices]
    try:
        common = np.broadcast_shapes(*shapes)
    except ValueError:
        raise BadIndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    at = _first_indexed_axis(pattern)
    return [*others[:at], *common, *others[at:]]


def _first_indexed_axis(pattern: Sequence[str]) -> int:
    """Where the axes of the index arrays stand in the result."""
    first = pattern.index("array")
    return first if "array" not in pattern[first + pattern.count("array") :] else 0


def _offset(selection: _Selection, shape: Shape) -> int | None:
    """Where the selection begins in row-major order, if it is one contiguous run."""
    form = selection.form
    if form.pattern or any(step != 1 for step in form.steps):
        return None
    first = next((axis for axis, length in enumerate(form.lengths) if length != 1), len(shape))
    if form.lengths[first + 1 :] != shape[first + 1 :]:
        return None
    offset = 0
    for start, length in zip(selection.starts, shape):
        offset = offset * length + (start or 0)
    return offset


def is_contiguous(key: Any, shape: Shape) -> bool:
    """Whether a key selects one run of items, or none."""
    selection = _select(key, shape)
    return 0 in selection.form.lengths or _offset(selection, shape) is not None


def _corner(starts: Sequence[Any]) -> list[Any]:
    return [jnp.asarray(0 if start is None else start, jnp.int32) for start in starts]


def _hull(form: _Form, value: jax.Array, starts: Sequence[Any]) -> jax.Array:
    """The box with the items that its steps skip."""
    sizes = [(length - 1) * abs(step) + 1 if length else 0 for length, step in zip(form.lengths, form.steps)]
    return lax.dynamic_slice(value, _corner(starts), sizes)


def _strides(form: _Form) -> tuple[slice, ...]:
    return tuple(slice(None, None, step) for step in form.steps)


def _array_key(form: _Form, indices: Sequence[Any]) -> tuple[Any, ...]:
    arrays = iter(indices)
    return tuple(next(arrays) if k == "array" else None if k == "new" else slice(None) for k in form.pattern)


def _box(form: _Form, starts: Sequence[Any]) -> tuple[Any, ...]:
    """The strided box as a NumPy index that gives a view."""
    parts = []
    for start, length, step in zip(starts, form.lengths, form.steps):
        low, span = start or 0, (length - 1) * abs(step) + 1 if length else 0
        parts.append(
            slice(low, low + span, step)
            if step > 0
            else slice(low + span - 1, low - 1 if low else None, step)
        )
    return *parts, ...


@functools.lru_cache(maxsize=1024)
def _reader(form: _Form, shape: Shape) -> Executable:
    def getitem(extras: Any, value: jax.Array) -> tuple[jax.Array]:
        starts, indices = extras
        box = _hull(form, value, starts)[_strides(form)]
        items = box.at[_array_key(form, indices)].get(mode="clip") if form.pattern else box
        return (items.reshape(shape),)

    def in_numpy(extras: Any, values: Sequence[np.ndarray]) -> Any:
        box, key = _box(form, extras[0]), _array_key(form, extras[1])
        items, whole = values[0][box][key] if key else values[0][box], values[0].shape

        def pullback(needed: Any, cotangent: np.ndarray) -> list[np.ndarray]:
            gradient = np.zeros(whole, cotangent.dtype)
            if key:
                np.add.at(gradient[box], key, cotangent.reshape(form.shape))
            else:
                gradient[box] = cotangent.reshape(form.lengths)
            return [gradient]

        return (np.asarray(items).reshape(shape),), pullback

    return Lookup("getitem", getitem, form=in_numpy)


@functools.lru_cache(maxsize=1024)
def _writer(form: _Form) -> Executable:
    def setitem(extras: Any, value: jax.Array, source: jax.Array | None = None) -> tuple[jax.Array]:
        starts, indices, from_host = extras
        given = convert(from_host if source is None else source, value.dtype)
        items = jnp.broadcast_to(given.reshape(_last_axes(given.shape, form.shape)), form.shape)
        hull = _hull(form, value, starts)
        if form.pattern:
            items = hull[_strides(form)].at[_array_key(form, indices)].set(items, mode="drop")
        items = items.reshape(form.lengths)
        if any(step != 1 for step in form.steps):
            items = hull.at[_strides(form)].set(items)
        return (lax.dynamic_update_slice(value, items, _corner(starts)),)

    return Executable("setitem", setitem)


def _last_axes(given: Shape, shape: Shape) -> Shape:
    """`given` without surplus leading axes of length 1, after checking that it broadcasts to `shape`."""
    kept = given[max(len(given) - len(shape), 0) :]
    if math.prod(kept) != math.prod(given) or any(a not in (1, b) for a, b in zip(kept[::-1], shape[::-1])):
        raise BadValueError(f"cannot assign a value of shape {given} to a selection of shape {shape}")
    return kept


def get_item(array: "NDArray", key: Any) -> "NDArray":
    """A view if the selection is one contiguous run, and otherwise a copy."""
    shape = array.shape
    if type(key) is int and shape:
        return views.part(
            array, _position(key, 0, shape[0]) * math.prod(shape[1:]), at_least_vector(shape[1:])
        )
    selection = _select(key, shape)
    form = selection.form
    if selection.backwards and not array._is_numpy:
        raise BadIndexError(f"a slice in {key} ends before it starts, for an array of shape {shape}")
    if (offset := _offset(selection, shape)) is not None:
        return array if form.shape == shape else views.part(array, offset, at_least_vector(form.shape))
    describe = None if form.pattern else functools.partial(_as_operators, form, selection.starts)
    reader, extras = _reader(form, at_least_vector(form.shape)), (selection.starts, selection.indices)
    return execution.apply(reader, extras, [array], array._ctx, (), describe)[0]


def _as_operators(form: _Form, starts: Sequence[Any]) -> tape.Steps:
    begin = tuple(start or 0 for start in starts)
    step = tuple(map(abs, form.steps))
    end = tuple(first + (length - 1) * by + 1 for first, length, by in zip(begin, form.lengths, step))
    flipped = tuple(axis for axis, by in enumerate(form.steps) if by < 0)
    return [
        ("slice", {"begin": begin, "end": end, "step": step}),
        *([("reverse", {"axis": flipped})] if flipped else []),
        ("Reshape", {"shape": at_least_vector(form.shape)}),
    ]


def set_item(array: "NDArray", key: Any, value: Any) -> None:
    """Assign a number, or an array or list that broadcasts to the selection. It is cast to fit."""
    shape, dtype, ctx = array.shape, array._storage.dtype, array._ctx
    selection = _select(() if not shape and isinstance(key, slice) else key, shape)
    form = selection.form
    source: Any = wrap(value) if isinstance(value, jax.Array) else value
    is_array = isinstance(source, Handle)
    source = source.tostype("default") if is_array and source.stype != "default" else source
    source = source if is_array else host_copy(source, dtype)
    kept = _last_axes(source.shape, form.shape)
    is_whole = form.lengths == shape and _offset(selection, shape) == 0

    if is_whole and is_array:
        if source.size != array.size:
            source = (source.reshape(kept) if kept != source.shape else source).broadcast_to(form.shape)
        (source if source.shape == shape else views.reshaped(source, shape)).copyto(array)
        return
    tape.require_writable(array, [array, source] if is_array else ())
    if is_whole and source.size == 1:
        array._store(filled(shape, dtype, source.reshape(()), ctx))
    elif is_whole:
        items = (
            source if source.size == array.size else np.broadcast_to(source.reshape(kept), form.shape).copy()
        )
        array._store(place(items.reshape(shape), ctx))
    elif not math.prod(form.shape):
        return
    elif (
        array._storage.writes_in_numpy()
        and not is_tracing()
        and (not is_array or is_on_one_cpu(source._storage.borrow()))
    ):
        given = to_host(source.astype(dtype, copy=False)._storage.read()) if is_array else source
        _write_in_numpy(array, selection, given.reshape(kept))
    else:
        inputs = [array, source.as_in_context(ctx)] if is_array else [array]
        selection = _with_repeats(selection, kept)
        extras = (selection.starts, selection.indices, None if is_array else source)
        execution.run(_writer(selection.form), extras, inputs, ctx, None, [array])


def _with_repeats(selection: _Selection, source: Shape) -> _Selection:
    """Repeat the last position up to one of a few counts, so that they share a program, if nothing shows it.

    That is so when every position gets the same value, as in `x[mask] = 0`.
    """
    form, indices = selection.form, selection.indices
    if {(type(x), x.ndim) for x in indices} != {(np.ndarray, 1)}:
        return selection
    at = _first_indexed_axis(form.pattern)
    if (*[1] * len(form.shape), *source)[at - len(form.shape)] != 1:
        return selection
    count = capacity_for(form.shape[at], MAX_LENGTH)
    padded = [np.pad(x, (0, count - len(x)), "edge") for x in indices]
    shape = (*form.shape[:at], count, *form.shape[at + 1 :])
    return selection._replace(form=form._replace(shape=shape), indices=padded)


def _write_in_numpy(array: "NDArray", selection: _Selection, source: np.ndarray) -> None:
    form = selection.form
    box = _box(form, selection.starts)
    with IN_PLACE:
        if form.pattern:
            array._storage.elements()[box][_array_key(form, selection.indices)] = source
        else:
            array._storage.elements()[box].reshape(form.shape)[...] = source
