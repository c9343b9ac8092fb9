"""How a sparse array comes apart into leaves, and goes together again.

Its positions must be leaves, or each matrix would compile anew. But they are no numbers to compute with, and
a pytree cannot say so. Hence three rules, which go by the code that takes the array apart:

- Optax sees the values alone, so no optimizer scales, decays or measures a position.
- `jax.grad` gives positions a cotangent of dtype float0. The gradient takes its primal's positions instead.
- So does the result of a program's own `jax.tree.map`, if that has turned the positions into floats.
"""

import json
import sys
import weakref
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import Shape
from mxjax._core.sparse.indices import INDEX, is_concrete

_UNKNOWN = -1


class _Shape(tuple[int, ...]):
    """The shape of a single array, or of one member of a batch. Treedefs compare by that alone."""

    source: weakref.ref[Any]
    """The array that was flattened. The link is weak, as `jit` keeps treedefs for ever."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


@dataclass(frozen=True, eq=False)
class _Positions:
    """All of an array but its values. Arrays that are seen to store other positions do not go together."""

    shape: Shape
    pattern: tuple[Any, ...]

    def __hash__(self) -> int:
        return hash(self.shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Positions) or self.shape != other.shape:
            return False
        pairs = zip(self.pattern, other.pattern)
        known = [pair for pair in pairs if all(map(_is_index, pair)) and is_concrete(pair)]
        return all(np.array_equal(a, b) or _UNKNOWN in (a.max(), b.max()) for a, b in known)

    def __repr__(self) -> str:
        return f"<the stored positions of an array of shape {self.shape}>"


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray)


def _is_index(leaf: Any) -> bool:
    return _is_array(leaf) and leaf.dtype == INDEX


def _flatten(array: Any) -> tuple[tuple[Any, ...], Any]:
    shape = array.shape[array._batch_rank :]
    if jax_compat.tree_caller(sys._getframe()).startswith("optax."):
        return (array.values,), _Positions(shape, array._pattern)
    static = _Shape(shape)
    static.source = weakref.ref(array)
    return (array.values, array._pattern), static


def _assembled(kind: Any, values: Any, pattern: Any, shape: Shape) -> Any:
    """Leading axes that the values have gained, as they do in `vmap` and `scan`, make a batch."""
    lengths = getattr(values, "shape", ())
    rank = max(len(lengths) - (len(shape) - kind._axes + 1), 0)
    return kind._new(values, pattern, (*lengths[:rank], *shape), rank)


def _with_zero_padding(array: Any) -> Any:
    values, pattern = array.values, array._pattern
    fits = pattern and _is_index(pattern[0]) and _is_array(values)
    return array._holding(values) if fits and values.shape[: pattern[0].ndim] == pattern[0].shape else array


def _carried_over(leaf: Any) -> Any:
    """A leaf of positions, for an array that Optax has made from this one."""
    if _is_array(leaf):
        return leaf.copy()  # so that weights and states can both be donated
    if isinstance(leaf, jax.ShapeDtypeStruct):  # zeros from `eval_shape`, for a skipped step
        return np.full(leaf.shape, _UNKNOWN, INDEX)
    return None  # a tree of labels has no positions


def _takes_source_positions(caller: str, pattern: Any, source: Any) -> bool:
    if not all(
        _is_array(new) and _is_index(old) and new.shape == old.shape for new, old in zip(pattern, source)
    ):
        return False
    if pattern[0].dtype == jax.dtypes.float0:  # elsewhere it is a tangent, which JAX takes only as it is
        return caller == jax_compat.GRAD_MODULE
    return jnp.issubdtype(pattern[0].dtype, jnp.floating) and not caller.startswith("jax.")


def register(kind: Any) -> None:
    """Make a class of sparse arrays a pytree that `jax.export` can serialize."""

    def unflatten(static: Any, parts: Any) -> Any:
        if isinstance(static, _Positions):
            pattern = list(map(_carried_over, static.pattern))
            return _with_zero_padding(_assembled(kind, parts[0], pattern, static.shape))
        (values, pattern), shape = parts, tuple(static)
        if pattern and getattr(pattern[0], "dtype", INDEX) is not INDEX and isinstance(static, _Shape):
            source, caller = static.source(), jax_compat.tree_caller(sys._getframe())
            if source is not None and _takes_source_positions(caller, pattern, source._pattern):
                return _with_zero_padding(_assembled(kind, values, source._pattern, shape))
        return _assembled(kind, values, pattern, shape)

    jax.tree_util.register_pytree_node(kind, _flatten, unflatten)
    jax.export.register_pytree_node_serialization(
        kind,
        serialized_name=f"{kind.__module__}.{kind.__qualname__}",
        serialize_auxdata=lambda shape: json.dumps(shape).encode(),
        deserialize_auxdata=lambda text: tuple(json.loads(text)),
    )
