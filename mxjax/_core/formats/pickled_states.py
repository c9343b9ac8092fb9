"""MXNet's `.states` files, which are pickles, read without running anything that they name.

Every class and function in the pickle is replaced by an inert stand-in that keeps its arguments.
Those on a short allow-list are then turned into data. Any other object becomes an `Instance`, for
the caller to accept or refuse.
"""

import io
import pickle
import pickletools
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import params
from mxjax._core.formats.files import describe_contents

__all__ = ["Instance", "Saved", "loads"]

_BYTES = {
    "builtins.bytearray",
    "__builtin__.bytearray",
    "builtins.bytes",
    "__builtin__.bytes",
    "_codecs.encode",
}
_ARRAYS = {"NDArray", "RowSparseNDArray", "CSRNDArray"}
_NUMPY = {"numpy", "numpy.core.multiarray", "numpy._core.multiarray"}
_NOT_SETTINGS = {"param_dict", "sym"}  # early versions pickled the whole network with the optimizer


@dataclass(frozen=True, eq=False)
class Saved:
    """What was an NDArray."""

    array: params.Stored


@dataclass(frozen=True, eq=False)
class Instance:
    """What was an object of the class `name`. `omitted` names attributes that were not saved."""

    module: str
    name: str
    attributes: dict[str, Any]
    omitted: tuple[str, ...] = ()


class _StandIn:
    origin = ("", "")
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_StandIn":
        stand_in = super().__new__(cls)
        stand_in.arguments = arguments
        return stand_in

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Subclasses of dict occur within the network, which is dropped. Elsewhere they are refused."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("StandIn", (_StandIn,), {"origin": (module, name)})


def loads(data: bytes) -> tuple[Any, Any]:
    """The states by index, and the optimizer or None, as plain data."""
    kind = describe_contents(data[:64])
    require(kind is None, f"the data is {kind}")
    try:
        for operation, argument, _ in pickletools.genops(data):  # checks each length against the data
            if operation.name.endswith("PUT") and argument > len(data):  # type: ignore[operator]
                raise ValueError("the unpickler would allocate a table of this size")
        contents = _Unpickler(io.BytesIO(data), encoding="latin1").load()
    except (
        pickle.UnpicklingError,
        EOFError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
    ):
        raise MXNetError("they are cut off, damaged or something else") from None
    contents = _plain(contents, {})
    return contents if isinstance(contents, tuple) and len(contents) == 2 else (contents, None)


def _plain(value: Any, seen: dict[int, Any]) -> Any:
    if id(value) not in seen:
        result = value
        if isinstance(value, list | tuple | set | frozenset):
            result = type(value)(_plain(item, seen) for item in value)
        elif isinstance(value, dict):
            result = {_plain(key, seen): _plain(item, seen) for key, item in value.items()}
        elif isinstance(value, _StandIn):
            result = _interpret(value, seen)
        elif isinstance(value, type):
            raise MXNetError(f"they refer to {'.'.join(value.origin)}, which is not allowed")  # type: ignore[attr-defined]
        seen[id(value)] = result
    return seen[id(value)]


def _interpret(call: _StandIn, seen: dict[int, Any]) -> Any:
    module, name = call.origin
    if name == "_reconstructor" and module in ("copy_reg", "copyreg"):  # how Python 2 made an object
        module, name = call.arguments[0].origin
    if f"{module}.{name}" in _BYTES:
        return _as_bytes(_plain(call.arguments[0], seen)) if call.arguments else b""
    if name in _ARRAYS and module.startswith("mxnet."):
        record = _as_bytes(_plain(call.state["handle"], seen))
        framed = struct.pack("<3Q", 0x112, 0, 1) + record + struct.pack("<Q", 0)  # as a list of one
        return Saved(params.from_bytes(framed, "an array")[0])  # type: ignore[index]
    if module in _NUMPY and name == "scalar":
        dtype, data = call.arguments
        return _numbers(dtype, data, seen).item()
    if module in _NUMPY and name == "_reconstruct":
        _, shape, dtype, by_columns, data = call.state
        return _numbers(dtype, data, seen).reshape(shape, order="F" if by_columns else "C").copy()
    state = call.state if isinstance(call.state, dict) else {}
    attributes = {key: _plain(item, seen) for key, item in state.items() if key not in _NOT_SETTINGS}
    return Instance(module, name, attributes)


def _as_bytes(value: Any) -> bytes:
    require(isinstance(value, str | bytes | bytearray), "an array's contents are damaged")
    return value.encode("latin1") if isinstance(value, str) else bytes(value)


def _numbers(dtype: _StandIn, data: Any, seen: dict[int, Any]) -> np.ndarray:
    code = dtype.arguments[0]
    require(
        code in ("b1", "u1", "i1", "i4", "i8", "f2", "f4", "f8"), "they hold NumPy data that is not numbers"
    )
    return np.frombuffer(_as_bytes(_plain(data, seen)), code)
