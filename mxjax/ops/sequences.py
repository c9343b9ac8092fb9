"""Operators on batches of sequences of different lengths.

`data` has the axes (time, batch, ...), or (batch, time, ...) with `axis=1`. Lengths may have any
dtype: they truncate, are clamped to the time axis, and get a zero gradient.
"""

import jax.numpy as jnp
from jax import lax

from mxjax._core.arrays import Array, as_index, convert
from mxjax._core.errors import require
from mxjax._core.operator.attributes import Scalar, Settings
from mxjax._core.operator.conveniences import Flag
from mxjax._core.operator.families import family
from mxjax._core.operator.rules import Slots, like_first, usual_dtypes
from mxjax.ops.reshaping import remove_axis


def _length_shapes(inputs: Slots, settings: Settings) -> None:
    axis, data = settings["axis"], inputs["data"]
    require(axis in (0, 1), f"axis must be 0 or 1, not {axis}")
    if data is not None:
        require(len(data) >= 2, "data must have a time axis and a batch axis")
        inputs["sequence_length"] = (data[1 - axis],)


def _last_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    _length_shapes(inputs, settings)
    if inputs["data"] is not None:
        outputs[0] = remove_axis(inputs["data"], settings["axis"])


def _kept_shapes(inputs: Slots, outputs: Slots, settings: Settings) -> None:
    like_first(inputs, outputs, settings)
    _length_shapes(inputs, settings)


operator = family(
    when={"sequence_length": Flag("use_sequence_length")},
    amp="widest",
    dtypes=usual_dtypes(free=("sequence_length",)),
)


def _lengths(sequence_length: Array, data: Array, axis: int) -> Array:
    """The lengths as integers, shaped to broadcast against `data`."""
    lengths = jnp.clip(as_index(sequence_length), 0, data.shape[axis]).astype("int32")
    return jnp.expand_dims(lengths, [i for i in range(data.ndim) if i != 1 - axis])


def _steps(data: Array, axis: int) -> Array:
    """The numbers of the time steps, shaped to broadcast against `data`."""
    steps = jnp.arange(data.shape[axis], dtype="int32")
    return jnp.expand_dims(steps, [i for i in range(data.ndim) if i != axis])


@operator("SequenceLast", shapes=_last_shapes)
def sequence_last(
    data: Array, sequence_length: Array | None = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Array:
    """Take each sequence's last step.

    A sequence of length 0 gives its first.

    Args:
        data: Shape (time, batch, ...), or (batch, time, ...) with `axis=1`.
        sequence_length: Each sequence's number of steps, of shape (batch,). Floats truncate, and lengths are
            clamped to the time axis. Without it, every sequence is whole.
        use_sequence_length: Whether `sequence_length` is given.
        axis: The time axis, 0 or 1.

    Returns:
        An array of shape (batch, ...).

    Examples:
        >>> ops.sequence_last(jnp.array([[1, 2], [3, 4], [5, 6]]), jnp.array([1, 3])).tolist()
        [1, 6]
    """
    if sequence_length is None:
        return lax.index_in_dim(data, -1, axis, keepdims=False)
    last = jnp.maximum(_lengths(sequence_length, data, axis) - 1, 0)
    return jnp.take_along_axis(data, last, axis, mode="promise_in_bounds").squeeze(axis)


@operator("SequenceMask", shapes=_kept_shapes, operands=("value",))
def sequence_mask(
    data: Array,
    sequence_length: Array | None = None,
    *,
    use_sequence_length: bool = False,
    value: Scalar = 0.0,
    axis: int = 0,
) -> Array:
    """Replace the steps past each sequence's length with `value`.

    Args:
        data: Shape (time, batch, ...), or (batch, time, ...) with `axis=1`.
        sequence_length: Each sequence's number of steps, of shape (batch,). Floats truncate, and lengths are
            clamped to the time axis. Without it, every sequence is whole.
        use_sequence_length: Whether `sequence_length` is given.
        value: The filler, which truncates for integer data.
        axis: The time axis, 0 or 1.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.sequence_mask(jnp.array([[1, 2], [3, 4], [5, 6]]), jnp.array([1, 2]), value=-1).tolist()
        [[1, 2], [-1, 4], [-1, -1]]
    """
    if sequence_length is None:
        return data
    inside = _steps(data, axis) < _lengths(sequence_length, data, axis)
    return jnp.where(inside, data, convert(value, data.dtype))


@operator("SequenceReverse", shapes=_kept_shapes)
def sequence_reverse(
    data: Array, sequence_length: Array | None = None, *, use_sequence_length: bool = False, axis: int = 0
) -> Array:
    """Reverse each sequence, and leave the steps past its length in place.

    Args:
        data: Shape (time, batch, ...).
        sequence_length: Each sequence's number of steps, of shape (batch,). Floats truncate, and lengths are
            clamped to the time axis. Without it, every sequence is whole.
        use_sequence_length: Whether `sequence_length` is given.
        axis: The time axis, which must be 0.

    Returns:
        An array of the shape and dtype of `data`.

    Examples:
        >>> ops.sequence_reverse(jnp.array([[1, 2], [3, 4], [5, 6]]), jnp.array([2, 3])).tolist()
        [[3, 6], [1, 4], [5, 2]]
    """
    require(axis == 0, f"axis must be 0, not {axis}")
    if sequence_length is None:
        return jnp.flip(data, 0)
    steps, lengths = _steps(data, 0), _lengths(sequence_length, data, 0)
    sources = jnp.where(steps < lengths, lengths - 1 - steps, steps)
    return jnp.take_along_axis(data, sources, 0, mode="promise_in_bounds")
