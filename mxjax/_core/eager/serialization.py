"""Arrays as the `.params` format holds them, for files and for pickles."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import place
from mxjax._core.formats import params
from mxjax._core.runtime.devices import to_host
from mxjax._core.sparse.arrays import as_sparse_on_host
from mxjax.base import BadTypeError
from mxjax.context import cpu

if TYPE_CHECKING:
    from mxjax.ndarray.ndarray import NDArray

# What surrounds the record in a file of one unnamed array: a header, and a count of no names.
_ONE_ARRAY = params.to_bytes([np.zeros(1, np.float32)])
_BEFORE, _AFTER = _ONE_ARRAY[:24], _ONE_ARRAY[-8:]


def to_stored(array: Any) -> params.Stored:
    if not isinstance(array, Handle):
        raise BadTypeError(f"only NDArrays can be saved, not {type(array).__name__}")
    value = array._storage.read()
    return value._record() if array._is_sparse else to_host(value)


def from_stored(stored: params.Stored) -> Any:
    """An array on `cpu(0)`, or None for the "no array" entry of old files."""
    if stored is None:
        return None
    return wrap(place(as_sparse_on_host(stored) or stored, cpu()), cpu())


def to_record(array: "NDArray") -> bytearray:
    """One array's bytes, as MXNet puts them in a pickle."""
    return bytearray(memoryview(params.to_bytes([to_stored(array)]))[len(_BEFORE) : -len(_AFTER)])


def from_record(record: bytes | bytearray) -> "NDArray":
    contents: Any = params.from_bytes(b"".join([_BEFORE, record, _AFTER]), "a pickled NDArray")
    return from_stored(contents[0])
