"""Arrays as the `.params` format holds them, for files and for pickles."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax._core.eager.handle import Handle, wrap
from mxjax._core.eager.placement import place
from mxjax._core.formats import params
from mxjax._core.runtime.devices import to_host
from mxjax._core.sparse.arrays import as_sparse_on_host
from mxjax.base import BadTypeError
from mxjax.context import Context, cpu, gpu, num_gpus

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


def with_its_gpu(array: Any) -> params.Stored | params.OnGpu:
    """`to_stored`, for a file that is to bring the array back to its GPU."""
    stored = to_stored(array)
    return stored if array._ctx._is_cpu else params.OnGpu(stored, array._ctx.device_id)


def from_stored(stored: params.Stored | params.OnGpu) -> Any:
    """An array on its GPU if this host has that, or else on `cpu(0)`. Old files' "no array" gives None."""
    ctx = cpu()
    if isinstance(stored, params.OnGpu):
        ctx = gpu(stored.gpu) if 0 <= stored.gpu < num_gpus() else ctx
        stored = stored.array
    return None if stored is None else wrap(place(as_sparse_on_host(stored) or stored, ctx), ctx)


def to_record(array: "NDArray") -> bytearray:
    """One array's bytes, as MXNet puts them in a pickle."""
    return bytearray(memoryview(params.to_bytes([to_stored(array)]))[len(_BEFORE) : -len(_AFTER)])


def from_record(record: bytes | bytearray, ctx: Context) -> "NDArray":
    """The array in a pickle. MXNet names its GPU in the record, and we name it beside that, as `ctx`."""
    data = b"".join([_BEFORE, record, _AFTER])
    contents: Any = params.from_bytes(data, "a pickled NDArray", gpus=ctx._is_cpu)
    return from_stored(contents[0] if ctx._is_cpu else params.OnGpu(contents[0], ctx.device_id))
