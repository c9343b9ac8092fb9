"""An ONNX graph while it is built. It needs no `onnx` package: `proto.py` turns it into a message."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mxjax._core.sizes import is_free
from mxjax.export.onnx.dtypes import working_dtype
from mxjax.export.onnx.lengths import Lengths

BOOL, INT64, FLOAT32 = np.dtype("bool"), np.dtype("int64"), np.dtype("float32")
_MOST_SHARED_BYTES = 256


@dataclass(eq=False)
class Wire:
    """What ONNX calls a name: an input, a constant or the output of a step."""

    name: str | None = None
    value: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Tensor:
    wire: Wire
    shape: Any
    """Lengths, which may be symbolic. It is None for a value inside a rule that has not stated it."""
    dtype: np.dtype
    compact: "Tensor | None" = None
    """What this is a broadcast of. Operators that broadcast by themselves read that."""
    origin: "Tensor | None" = None
    """What this is a reshape of."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def value(self) -> np.ndarray | None:
        return self.wire.value

    def with_shape(self, shape: Sequence[Any]) -> "Tensor":
        """The same tensor, under another description of its lengths."""
        shape = tuple(shape)
        return self if shape == self.shape else Tensor(self.wire, shape, self.dtype)


@dataclass(eq=False)
class Step:
    """An ONNX node. `source` stands for the MXNet node that it is part of."""

    op_type: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    attributes: dict[str, Any]
    source: Any


@dataclass(eq=False)
class Body:
    """A whole graph, or that of a loop or a branch."""

    inputs: Sequence[Tensor] = ()
    steps: list[Step] = field(default_factory=list)
    outputs: Sequence[Tensor] = ()


def placeholder(shape: Sequence[Any], dtype: Any, name: str | None = None) -> Tensor:
    return Tensor(Wire(name), tuple(shape), np.dtype(dtype))


def broadcast_shapes(*shapes: Sequence[Any]) -> tuple[Any, ...]:
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(next((n for n in lengths if n != 1), 1) for lengths in zip(*padded))


class Builder:
    """Adds steps to a graph. Rearranging or casting a constant gives a constant, and adds none."""

    def __init__(self) -> None:
        self.root = self._body = Body()
        self.lengths = Lengths()
        self.source: Any = None
        self.counter = itertools.count(1)
        self._constants: dict[Any, Tensor] = {}

    # Steps

    def constant(self, value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
        with np.errstate(all="ignore"):
            array = np.asarray(value).astype(dtype, copy=False) if dtype else np.asarray(value)
        tensor = Tensor(Wire(name, array), array.shape, array.dtype)
        if name or array.nbytes > _MOST_SHARED_BYTES:
            return tensor
        return self._constants.setdefault((array.dtype, array.shape, array.tobytes()), tensor)

    def step(
        self, op_type: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], **attributes: Any
    ) -> list[Tensor]:
        """Add a node as it is given. The outputs are new placeholders."""
        self._body.steps.append(Step(op_type, inputs, outputs, attributes, self.source))
        return list(outputs)

    def op(
        self, op_type: str, *inputs: Tensor | None, shape: Any = None, dtype: Any = None, **attributes: Any
    ) -> Tensor:
        """Add a node with one output, which has the data's dtype unless `dtype` is given.

        If runtimes lack the operator for the data's dtype, it runs between casts.
        """
        data = inputs[op_type == "Where"]
        assert data
        working = working_dtype(op_type, data.dtype)
        given = [
            self.cast(x, working) if x and x.dtype == data.dtype and (i or op_type != "Where") else x
            for i, x in enumerate(inputs)
        ]
        output = Tensor(Wire(), None if shape is None else tuple(shape), np.dtype(dtype or working))
        self.step(op_type, given, [output], **attributes)
        return output if dtype else self.cast(output, data.dtype)

    def elementwise(self, op_type: str, *operands: Any, dtype: Any = None, **attributes: Any) -> Tensor:
        """`op`, for an operator that broadcasts. A number among the operands takes the data's dtype."""
        own = next(x.dtype for x in operands[op_type == "Where" :] if isinstance(x, Tensor))
        tensors = [x if isinstance(x, Tensor) else self.constant(x, own) for x in operands]
        compact = [x.compact or x for x in tensors]
        shape = broadcast_shapes(*(x.shape for x in compact))
        output = self.op(op_type, *compact, shape=shape, dtype=dtype, **attributes)
        return self.expand(output, broadcast_shapes(*(x.shape for x in tensors)))

    def compare(self, op_type: str, *operands: Any) -> Tensor:
        return self.elementwise(op_type, *operands, dtype=BOOL)

    def where(self, condition: Tensor, yes: Any, no: Any) -> Tensor:
        known = (condition.compact or condition).value
        if known is not None and known.size == 1 and isinstance(yes, Tensor) and isinstance(no, Tensor):
            shape = broadcast_shapes(condition.shape, yes.shape, no.shape)
            return self.expand(yes if known.item() else no, shape)
        return self.elementwise("Where", condition, yes, no)

    def clip(self, x: Tensor, low: Any, high: Any) -> Tensor:
        """The bounds are numbers or lengths."""
        bounds = (self.scalar(n, x.dtype) if is_free(n) else self.constant(n, x.dtype) for n in (low, high))
        return self.op("Clip", x, *bounds, shape=x.shape)

    def cast(self, x: Tensor, dtype: Any) -> Tensor:
        dtype = np.dtype(dtype)
        if x.dtype == dtype:
            return x
        if x.compact:
            return self.expand(self.cast(x.compact, dtype), x.shape)
        if x.value is not None:
            return self._folded(x, lambda value: self.constant(value, dtype).value)
        return self.step("Cast", [x], [Tensor(Wire(), x.shape, dtype)], to=dtype)[0]

    def body(self, inputs: Sequence[Tensor], build: Callable[..., Sequence[Tensor]]) -> Body:
        """The graph of a loop or a branch, from a function of new tensors like `inputs`."""
        outer, self._body = self._body, Body([placeholder(x.shape, x.dtype) for x in inputs])
        try:
            # ONNX wants each output to have its own name, which is defined inside.
            self._body.outputs = [self.op("Identity", x, shape=x.shape) for x in build(*self._body.inputs)]
            return self._body
        finally:
            self._body = outer

    def _folded(self, x: Tensor, function: Callable[[Any], Any]) -> Tensor:
        return self.constant(function(x.value), name=x.wire.name)

    # Lengths

    def integers(self, lengths: Sequence[Any]) -> Tensor:
        """A vector of lengths, which the graph computes if some are free."""
        if not is_free(*lengths):
            return self.constant(list(lengths), INT64)
        inner, self._body = self._body, self.root  # where every loop and branch can read them
        try:
            return self.concatenate([self.lengths.tensor(self, n) for n in lengths], 0)
        finally:
            self._body = inner

    def scalar(self, length: Any, dtype: Any = INT64) -> Tensor:
        return self.cast(self.reshape(self.integers([length]), ()), dtype)

    def arange(self, length: Any, dtype: Any = INT64) -> Tensor:
        if not is_free(length) and length * INT64.itemsize <= _MOST_SHARED_BYTES:
            return self.constant(np.arange(length), dtype)
        return self.cast(self.op("Range", *map(self.scalar, (0, length, 1)), shape=(length,)), dtype)

    # Layout

    def full(self, shape: Sequence[Any], value: Any, dtype: Any) -> Tensor:
        return self.expand(self.constant(value, dtype), shape)

    def expand(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        if x.shape == (shape := tuple(shape)):
            return x
        x = x.compact or x
        own = (1,) * (len(shape) - x.ndim) + x.shape
        factors = self.integers([1 if old == new else new for old, new in zip(own, shape)])
        return dataclasses.replace(self.op("Expand", x, factors, shape=shape), compact=x)

    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        if x.shape == (shape := tuple(shape)):
            return x
        if x.origin:
            return self.reshape(x.origin, shape)
        if x.value is not None:
            return self._folded(x, lambda value: value.reshape(shape))
        if x.compact and not x.compact.shape:
            return self.expand(x, shape)
        if 0 in shape:
            return self.full(shape, 0, x.dtype)
        # In ONNX, 0 keeps a length, and -1 is whatever remains.
        own = x.shape or ()
        target = [0 if is_free(n) and own[i : i + 1] == (n,) else n for i, n in enumerate(shape)]
        if sum(map(is_free, target)) == 1:
            target = [-1 if is_free(n) else n for n in target]
        return dataclasses.replace(self.op("Reshape", x, self.integers(target), shape=shape), origin=x)

    def along(self, vector: Tensor, axis: int, rank: int) -> Tensor:
        """A vector, shaped to broadcast along one axis of an array of this rank."""
        return self.reshape(vector, (*vector.shape, *(1,) * (rank - 1 - axis)))

    def transpose(self, x: Tensor, order: Sequence[int]) -> Tensor:
        if list(order) == sorted(order):
            return x
        if x.value is not None:
            return self._folded(x, lambda value: value.transpose(order))
        return self.op("Transpose", x, shape=[x.shape[i] for i in order], perm=list(order))

    def move_axis(self, x: Tensor, source: int, destination: int) -> Tensor:
        order = list(range(x.ndim))
        order.insert(destination % x.ndim, order.pop(source))
        return self.transpose(x, order)

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        parts = [x for x in parts if x.shape[axis] != 0] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        if all(x.value is not None for x in parts):
            return self.constant(np.concatenate([np.asarray(x.value) for x in parts], axis))
        shape = list(parts[0].shape)
        shape[axis] = sum(x.shape[axis] for x in parts)
        return self.op("Concat", *parts, shape=shape, axis=axis)

    def stack(self, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
        shape = (*parts[0].shape[:axis], 1, *parts[0].shape[axis:])
        return self.concatenate([self.reshape(x, shape) for x in parts], axis)

    def slice(self, x: Tensor, axis: int, start: Any, count: Any, stride: int = 1) -> Tensor:
        """`count` elements of one axis."""
        if (start, count, stride) == (0, x.shape[axis], 1):
            return x
        stop = start + (count - 1) * stride + 1 if count != 0 else start
        if x.value is not None and not is_free(start, stop):
            return self._folded(x, lambda value: value[(*[np.s_[:]] * axis, np.s_[start:stop:stride])])
        arguments = (self.integers([n]) for n in (start, stop, axis, stride))
        return self.op("Slice", x, *arguments, shape=(*x.shape[:axis], count, *x.shape[axis + 1 :]))

    def flip(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        if not axes:
            return x
        if x.value is not None:
            return self._folded(x, lambda value: np.flip(value, tuple(axes)))
        back, ends = self.integers([-1] * len(axes)), self.integers([-(2**63)] * len(axes))
        return self.op("Slice", x, back, ends, self.integers(axes), back, shape=x.shape)

    def pad(self, x: Tensor, edges: Sequence[tuple[Any, Any]], value: Tensor) -> Tensor:
        """A negative amount cuts."""
        if all(pair == (0, 0) for pair in map(tuple, edges)):
            return x
        shape = [n + before + after for n, (before, after) in zip(x.shape, edges)]
        if 0 in x.shape:
            return self.expand(value, shape)
        amounts = self.integers([pair[side] for side in (0, 1) for pair in edges])
        return self.op("Pad", x, amounts, value, shape=shape)

    def take(self, x: Tensor, positions: Tensor, axis: int) -> Tensor:
        shape = (*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])
        return self.op("Gather", x, positions, shape=shape, axis=axis)

    def reduce(self, op_type: str, x: Tensor, axes: Sequence[int], keepdims: bool = False) -> Tensor:
        if not axes:
            return x
        shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
        return self.op(op_type, x, self.integers(axes), shape=shape, keepdims=int(keepdims))
