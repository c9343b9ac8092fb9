"""Saving and loading arrays in MXNet's `.params` format."""

from collections.abc import Mapping, Sequence
from typing import Any

from mxjax._core.eager.serialization import from_stored, with_its_gpu
from mxjax._core.formats import params
from mxjax._core.formats.files import PathLike
from mxjax._core.scopes import numpy_shapes
from mxjax.base import BadTypeError, BadValueError
from mxjax.ndarray.creation import array, empty, zeros
from mxjax.ndarray.ndarray import NDArray

__all__ = ["save", "load", "load_frombuffer", "array", "empty", "zeros"]


def save(fname: PathLike, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, a list of arrays or a dict of named ones. A failure leaves an earlier file whole."""
    if isinstance(data, Mapping):
        if not all(isinstance(name, str) for name in data):
            raise BadTypeError("save: the names of the arrays must be strings")
        params.save(
            fname, {name: _stored(value) for name, value in data.items()}, numpy_shapes=numpy_shapes.value
        )
    elif isinstance(data, NDArray | list | tuple):
        params.save(
            fname,
            [_stored(value) for value in ([data] if isinstance(data, NDArray) else data)],
            numpy_shapes=numpy_shapes.value,
        )
    else:
        raise BadValueError(f"save takes an NDArray, or a list or dict of them, not {type(data).__name__}")


def _stored(array: NDArray) -> params.Stored | params.OnGpu:
    if getattr(array, "_is_numpy", False):
        raise BadTypeError("nd.save takes NDArrays; save mx.np arrays with npx.save")
    return with_its_gpu(array)


def load(fname: PathLike) -> Any:
    """The arrays in a file: a dict if they are named, or else a list.

    One that was saved from a GPU returns there if this host has that GPU. The others are on `cpu(0)`.
    """
    return _from_contents(params.load(fname, gpus=True))


def load_to_cpu(fname: PathLike) -> Any:
    """`load`, for a caller that chooses the device, and so must touch no other."""
    return _from_contents(params.load(fname))


def load_frombuffer(buf: bytes | bytearray | memoryview) -> Any:
    """`load`, from the bytes of a file."""
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise BadTypeError(f"load_frombuffer takes bytes, not {type(buf).__name__}")
    return _from_contents(params.from_bytes(buf, gpus=True))


def _from_contents(contents: params.Contents) -> Any:
    if isinstance(contents, dict):
        return {name: from_stored(stored) for name, stored in contents.items()}
    return [from_stored(stored) for stored in contents]
