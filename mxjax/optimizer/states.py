"""Optimizer states as bytes: a JSON tree, followed by its arrays in the `.params` format.

docs/optimizer-states.md describes the layout. Reading imports nothing that a file names.
"""

import json
import struct
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from mxjax._core.eager.serialization import from_stored, to_stored
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats import params, pickled_states
from mxjax._core.formats.pickled_states import Instance
from mxjax.base import BadTypeError
from mxjax.lr_scheduler import LRScheduler
from mxjax.ndarray import NDArray
from mxjax.optimizer.base import Optimizer

MAGIC = b"MXJAXOPT"
VERSION = 1
_HEADER = struct.Struct("<8sIQ")
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


class _UnsavableError(BadTypeError):
    """A value has no place in the format."""


def to_bytes(states: dict[Any, Any], optimizer: Optimizer | None) -> bytes:
    arrays: list[Any] = []
    try:
        tree = {"states": _encode(states, arrays), "optimizer": _encode(optimizer, arrays)}
    except RecursionError:
        raise MXNetError("cannot save optimizer states that contain themselves") from None
    text = json.dumps(tree).encode()
    return _HEADER.pack(MAGIC, VERSION, len(text)) + text + params.to_bytes(arrays)


def _encode(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if type(value) in _COLLECTIONS.values():
        return {type(value).__name__: [_encode(item, arrays) for item in value]}
    if type(value) is dict:
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, NDArray | np.ndarray):
        is_numpy = isinstance(value, np.ndarray)
        arrays.append(value if is_numpy else to_stored(value))
        return {"numpy" if is_numpy else "array": len(arrays) - 1}
    if not isinstance(value, Optimizer | LRScheduler):
        raise _UnsavableError(f"cannot save a {type(value).__name__} among optimizer states")
    attributes, omitted = {}, []
    for name, item in (value.__getstate__() or {}).items():  # type: ignore[attr-defined]
        try:
            attributes[name] = _encode(item, arrays)
        except _UnsavableError:
            if not isinstance(value, Optimizer):
                raise
            omitted.append(name)
            warnings.warn(
                f"the optimizer's {name} is not saved; loading will keep the one in use", stacklevel=2
            )
    cls = type(value)
    module = "mxnet" if _is_built_in(cls) else cls.__module__
    return {"object": {"module": module, "class": cls.__name__, "attributes": attributes, "omitted": omitted}}


def from_bytes(data: bytes, current: Optimizer) -> tuple[dict[Any, Any], Optimizer]:
    """The saved states, and the saved optimizer or else `current`."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise BadTypeError(f"optimizer states are bytes, not {type(data).__name__}")
    data = bytes(data)
    try:
        ours = data and MAGIC.startswith(data[: len(MAGIC)])
        states, optimizer = _revive(_parse(data) if ours else pickled_states.loads(data), current, {})
        require(type(states) is dict, "they hold no state for each weight")
        require(optimizer is None or isinstance(optimizer, Optimizer), "their optimizer is something else")
    except RecursionError:
        raise MXNetError("cannot load the optimizer states: they are nested too deeply") from None
    except MXNetError as error:
        raise MXNetError(f"cannot load the optimizer states: {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise MXNetError("cannot load the optimizer states: their description is damaged") from error
    return states, current if optimizer is None else optimizer


def _parse(data: bytes) -> tuple[Any, Any]:
    require(len(data) >= _HEADER.size, "they are cut off")
    _, version, length = _HEADER.unpack_from(data)
    require(version == VERSION, f"they have format version {version}, and this mxjax reads {VERSION}")
    end = _HEADER.size + length
    require(end <= len(data), "they are cut off")
    tree, arrays = json.loads(data[_HEADER.size : end]), params.from_bytes(data[end:], "their list of arrays")
    return _decode(tree["states"], arrays), _decode(tree["optimizer"], arrays)


def _decode(node: Any, arrays: Any) -> Any:
    """A JSON node as the plain data that `pickled_states.loads` also gives."""
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag in ("array", "numpy"):
        return arrays[content] if tag == "numpy" else pickled_states.Saved(arrays[content])
    if tag == "dict":
        return {_decode(key, arrays): _decode(item, arrays) for key, item in content}
    if tag == "object":
        attributes = {name: _decode(item, arrays) for name, item in content["attributes"].items()}
        return Instance(content["module"], content["class"], attributes, tuple(content["omitted"]))
    return _COLLECTIONS[tag](_decode(item, arrays) for item in content)


def _revive(value: Any, current: Optimizer, seen: dict[int, Any]) -> Any:
    """Plain data with its arrays as NDArrays, and its instances as optimizers and schedules."""
    if id(value) in seen:
        return seen[id(value)]
    result = value
    if isinstance(value, pickled_states.Saved):
        result = from_stored(value.array)
    elif isinstance(value, list | tuple):
        result = type(value)(_revive(item, current, seen) for item in value)
    elif isinstance(value, dict):
        result = {key: _revive(item, current, seen) for key, item in value.items()}
    elif isinstance(value, Instance):
        for name in value.omitted:
            require(hasattr(current, name), f"they lack {name}, and so does the optimizer in use")
        kept = {name: getattr(current, name) for name in value.omitted}
        result = _instantiate(_find_class(value), _revive(value.attributes, current, seen) | kept)
    seen[id(value)] = result
    return result


def _instantiate(cls: Any, attributes: dict[str, Any]) -> Any:
    # The constructor supplies the attributes that early versions of MXNet lack.
    instance = cls() if issubclass(cls, Optimizer) and _is_built_in(cls) else object.__new__(cls)
    getattr(instance, "__setstate__", vars(instance).update)(attributes)
    return instance


def _is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("mxjax.")


def _family(cls: Any) -> Iterator[type]:
    yield cls
    for subclass in cls.__subclasses__():
        yield from _family(subclass)


def _find_class(saved: Instance) -> type:
    """An optimizer or schedule class that this process has defined. A user's may have changed module."""
    built_in = saved.module.partition(".")[0] == "mxnet"
    found = [
        cls
        for cls in (*_family(Optimizer), *_family(LRScheduler))
        if cls.__name__ == saved.name and _is_built_in(cls) == built_in
    ]
    require(
        found,
        f"they hold a {saved.module}.{saved.name}, which is not allowed unless the program has defined it "
        "as a subclass of Optimizer or LRScheduler",
    )
    return ([cls for cls in found if cls.__module__ == saved.module] or found)[-1]
