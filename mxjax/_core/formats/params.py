"""The array container of `.params` files and `nd.save`: every version is read, and 1.9.1's is written."""

import io
import math
import struct
import warnings
from collections.abc import Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import exchange, files
from mxjax._core.formats.dtypes import CODE_BY_DTYPE, DTYPE_BY_CODE, STORAGE_TYPES, dtype_named
from mxjax._core.formats.files import PathLike
from mxjax._core.formats.sparse import SparseRecord

__all__ = ["Contents", "SparseRecord", "Stored", "load", "read", "from_bytes", "save", "write", "to_bytes"]

Stored = np.ndarray | SparseRecord | None
"""None is the "no array" entry that old releases could save."""
Contents = list[Stored] | dict[str, Stored]
Savable = Sequence[Any] | Mapping[str, Any]

MAX_RANK = 32
MAX_ITEMS = 2**56
MAX_ARRAYS = 1_000_000

_FILE_MARK = struct.pack("<Q", 0x112)
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_CPU, _GPU = 1, 2
_DEVICE_TYPES = (_CPU, _GPU, 3, 5)


class OnGpu(NamedTuple):
    """An array with the number of the GPU that it was saved from."""

    array: Stored
    gpu: int


def load(path: PathLike, *, gpus: bool = False) -> Contents:
    """The arrays in a file: a dict in file order if they are named, or else a list.

    With `gpus`, each one that was saved from a GPU is an `OnGpu`.
    """
    with files.reading(path) as stream:
        return read(stream, files.path_text(path), gpus=gpus)


def from_bytes(
    data: bytes | bytearray | memoryview, source: str = "the buffer", *, gpus: bool = False
) -> Contents:
    return read(io.BytesIO(data), source, gpus=gpus)


def read(
    stream: IO[bytes], source: str = "the stream", size: int | None = None, *, gpus: bool = False
) -> Contents:
    """Read from the stream's position. `source` names it in messages, and `size` saves seeking its end."""
    reader = _Reader(stream if stream.seekable() else io.BytesIO(stream.read()), size)
    start = reader.peek(files.START_BYTES)
    if not start or not _FILE_MARK.startswith(start[:8]):
        if files.holds_arrays(start):
            reader.stream.seek(0)
            return _from_numpy(exchange.read_numpy(reader.stream, source), source)
        kind = files.describe_contents(start)
        cause = f"it is {kind}" if kind else "it does not begin as one does"
        raise MXNetError(f"{source} is not an MXNet .params file: {cause}")
    try:
        return reader.contents(gpus)
    except MXNetError as error:
        raise MXNetError(f"{source} is damaged in {reader.place}: {error}") from None


def _from_numpy(arrays: dict[str, np.ndarray], source: str) -> Contents:
    """What MXNet 2 writes. A sparse array is a folder of parts, and unnamed arrays are `arr_0` and so on."""
    named: dict[str, Stored] = {}
    for key, array in arrays.items():
        name = key.rpartition("/")[0]
        try:
            if f"{name}/format" not in arrays or arrays[f"{name}/format"].dtype.kind not in "SU":
                named[key] = _native(array)
            elif name not in named:
                named[name] = _sparse_from_parts(arrays, name)
        except MXNetError as error:
            raise MXNetError(f"{source} is damaged in array {key!r}: {error}") from None
    unnamed = [f"arr_{i}" for i in range(len(named))]
    return [named[name] for name in unnamed] if named.keys() == set(unnamed) else named


def _native(array: np.ndarray) -> np.ndarray:
    name = array.dtype.name
    require(array.dtype.kind in "iu" or name in CODE_BY_DTYPE, f"MXNet has no dtype {name}")
    return array.astype(name, order="C", copy=False)


def _sparse_from_parts(arrays: dict[str, np.ndarray], name: str) -> SparseRecord:
    stype: Any = arrays[f"{name}/format"].tobytes().replace(b"\0", b"").decode(errors="replace")
    require(stype in STORAGE_TYPES[1:], f"{stype!r} is not a sparse storage type")
    parts = [f"{name}/{part}" for part in ("shape", "data", "indices", *["indptr"] * (stype == "csr"))]
    require(arrays.keys() >= set(parts), f"it needs {', '.join(parts)}")
    shape, *stored = (_native(arrays[part]) for part in parts)
    require(shape.ndim == 1 and shape.dtype.kind in "iu" and (shape >= 0).all(), f"{shape} is not a shape")
    return SparseRecord(stype, tuple(shape.tolist()), *stored).checked()


class _Reader:
    """Checks each size against the bytes that are left before it allocates."""

    def __init__(self, stream: IO[bytes], size: int | None) -> None:
        if size is None:
            start = stream.tell()
            size = stream.seek(0, io.SEEK_END) - start
            stream.seek(start)
        self.stream, self.left, self.place, self.ahead = stream, size, "its header", b""
        self.device: tuple[int, ...] = ()

    def peek(self, size: int) -> bytes:
        # A step back would make a compressed stream start again.
        self.ahead += self.stream.read(max(0, size - len(self.ahead)))
        return self.ahead[:size]

    def claim(self, size: int, what: str) -> None:
        if size > self.left:
            raise MXNetError(f"it is cut off; {what} needs {size:,} bytes, but {self.left:,} are left")
        self.left -= size

    def take(self, size: int, what: str) -> bytes:
        self.claim(size, what)
        data, self.ahead = self.peek(size), self.ahead[size:]
        require(len(data) == size, "it was cut off while being read")
        return data

    def numbers(self, layout: str, what: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}"), what))

    def contents(self, gpus: bool) -> Contents:
        _, _, count = self.numbers("3Q", "the header")
        require(4 * count <= self.left, f"it is cut off; {count:,} arrays cannot fit in {self.left:,} bytes")
        require(count <= MAX_ARRAYS, f"it claims {count:,} arrays, and the limit is {MAX_ARRAYS:,}")
        arrays: list[Any] = []
        for i in range(count):
            self.place, self.device = f"array {i + 1} of {count}", (_CPU, 0)
            array, (kind, number) = self.array(), self.device
            arrays.append(OnGpu(array, number) if gpus and kind == _GPU else array)
        self.place = "its list of names"
        (names,) = self.numbers("Q", "the count")
        require(names in (0, count), f"it has {names:,} names for {count:,} arrays")
        named: dict[str, Stored] = {}
        for array in arrays[:names]:
            name = self.name()
            if name in named:
                warnings.warn(f"two arrays are called {name!r}; as in MXNet, the later is kept", stacklevel=2)
            named[name] = array
        return named or arrays

    def name(self) -> str:
        (size,) = self.numbers("Q", "a name")
        try:
            return self.take(size, "a name").decode()
        except UnicodeDecodeError:
            raise MXNetError("a name is not UTF-8 text") from None

    def array(self) -> Stored:
        (version,) = self.numbers("I", "the record")
        if version not in (_V1, _V2, _V3):  # the oldest records begin with their rank
            require(version <= MAX_RANK, f"its record begins with {version:#x}, which is no known version")
            shape = self.lengths(version, "I")
            return self.dense(shape) if shape else None
        (stype,) = (0,) if version == _V1 else self.numbers("i", "the storage type")
        require(-1 <= stype < len(STORAGE_TYPES), f"{stype} is not the code of a storage type")
        if stype > 0:
            return self.sparse(STORAGE_TYPES[stype])
        if self.peek(4) == struct.pack("<i", -1):  # an unknown rank
            self.take(4, "the shape")
            return None
        shape = self.shape()
        # MXNet 1.9.1 saves `nd.array(3)` as a whole V2 record of rank 0, which it cannot load itself.
        scalar = not shape and version == _V2 and stype == 0 and self.at_device()
        return self.dense(shape) if shape or scalar or version == _V3 else None

    def at_device(self) -> bool:
        ahead = self.peek(12)
        device, _, dtype = struct.unpack("<3i", ahead.ljust(12, b"\xff"))
        return device in _DEVICE_TYPES and dtype in DTYPE_BY_CODE

    def dense(self, shape: tuple[int, ...]) -> np.ndarray:
        self.device = self.numbers("2i", "the device")
        return self.data(self.dtype(), shape)

    def sparse(self, stype: Any) -> SparseRecord:
        stored_shape, shape = self.shape(), self.shape()
        self.device = self.numbers("2i", "the device")
        dtype = self.dtype()
        index_types = [(self.dtype(), self.shape()) for _ in range(2 if stype == "csr" else 1)]
        data = self.data(dtype, stored_shape)
        *indptr, indices = (self.data(*pair) for pair in index_types)
        return SparseRecord(stype, shape, data, indices, *indptr).checked()

    def shape(self) -> tuple[int, ...]:
        (rank,) = self.numbers("i", "the shape")
        require(rank >= 0, f"it claims {rank:,} dimensions")
        require(rank <= MAX_RANK, f"it claims {rank:,} dimensions, and the limit is {MAX_RANK}")
        return self.lengths(rank, "q")

    def lengths(self, rank: int, code: str) -> tuple[int, ...]:
        shape = self.numbers(f"{rank}{code}", "the shape")
        possible = min(shape, default=0) >= 0 and math.prod(filter(None, shape)) <= MAX_ITEMS
        require(possible, f"the shape {shape} is impossible")
        return shape

    def dtype(self) -> np.dtype:
        (code,) = self.numbers("i", "the dtype")
        require(code in DTYPE_BY_CODE, f"{code} is not the code of a dtype")
        return dtype_named(DTYPE_BY_CODE[code])

    def data(self, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        size = math.prod(shape) * dtype.itemsize
        self.claim(size, f"a {dtype} array of shape {shape}")
        raw = np.empty(size, "uint8")
        known, self.ahead = self.ahead[:size], self.ahead[size:]
        raw.data[: len(known)] = known
        count = len(known) + self.stream.readinto(raw.data[len(known) :])  # type: ignore[attr-defined]
        require(count == size, "it was cut off while being read")
        return (raw != 0 if dtype.kind == "b" else raw.view(dtype)).reshape(shape)


def save(path: PathLike, arrays: Savable, *, numpy_shapes: bool = False) -> None:
    """Write a list or a dict of arrays, dense or `SparseRecord`, and perhaps `OnGpu`.

    A failure leaves an earlier file whole. With `numpy_shapes`, or if any array is 0-d, the file is of the
    kind that MXNet reads only inside `mx.np_shape(True)`. That kind holds no sparse arrays.
    """
    with files.replacing(path) as stream:
        write(stream, arrays, numpy_shapes=numpy_shapes)


def to_bytes(arrays: Savable, *, numpy_shapes: bool = False) -> bytes:
    stream = io.BytesIO()
    write(stream, arrays, numpy_shapes=numpy_shapes)
    return stream.getvalue()


def write(stream: IO[bytes], arrays: Savable, *, numpy_shapes: bool = False) -> None:
    named: dict[Any, Any] = dict(arrays) if isinstance(arrays, Mapping) else dict(enumerate(arrays))
    names = [_encoded(name) for name in arrays] if isinstance(arrays, Mapping) else []
    require(len(named) <= MAX_ARRAYS, f"cannot save {len(named):,} arrays: the limit is {MAX_ARRAYS:,}")
    devices = {name: (_GPU, x.gpu) for name, x in named.items() if isinstance(x, OnGpu)}
    named |= {name: named[name].array for name in devices}
    scalars = any(getattr(array, "shape", None) == () or np.isscalar(array) for array in named.values())
    stream.write(_FILE_MARK + struct.pack("<2Q", 0, len(named)))
    for name, array in named.items():
        try:
            _write_array(stream, array, _V3 if numpy_shapes or scalars else _V2, devices.get(name, (_CPU, 0)))
        except MXNetError as error:
            raise MXNetError(f"cannot save array {name!r}: {error}") from None
    stream.write(struct.pack("<Q", len(names)))
    stream.write(b"".join(struct.pack("<Q", len(name)) + name for name in names))


def _encoded(name: Any) -> bytes:
    try:
        return str.encode(name)
    except (TypeError, UnicodeEncodeError):
        raise MXNetError(f"cannot save an array under the name {name!r}: names must be text") from None


def _write_array(stream: IO[bytes], array: Any, version: int, device: tuple[int, int]) -> None:
    if isinstance(array, SparseRecord):
        require(version == _V2, "a file with 0-d arrays or NumPy shapes cannot hold sparse arrays")
        array = array.checked()
        data, indices = array.data, [x for x in (array.indptr, array.indices) if x is not None]
        stype, shapes = STORAGE_TYPES.index(array.stype), _shape(data.shape) + _shape(array.shape)
    else:
        require(array is not None, "it is None")
        data, indices = np.asarray(array), []
        stype, shapes = 0, _shape(data.shape)
    stream.write(struct.pack("<Ii", version, stype) + shapes + struct.pack("<2i", *device) + _dtype(data))
    stream.write(b"".join(_dtype(index) + _shape(index.shape) for index in indices))
    for part in (data, *indices):
        stream.write(np.ascontiguousarray(part, part.dtype.name).reshape(-1).view("uint8").data)


def _shape(shape: tuple[int, ...]) -> bytes:
    require(len(shape) <= MAX_RANK, f"it has {len(shape)} dimensions, and the limit is {MAX_RANK}")
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def _dtype(array: np.ndarray) -> bytes:
    name = array.dtype.name
    require(name in CODE_BY_DTYPE, f"MXNet has no dtype {name}; its dtypes are {', '.join(CODE_BY_DTYPE)}")
    return struct.pack("<i", CODE_BY_DTYPE[name])
