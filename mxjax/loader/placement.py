"""Where a model runs: on the devices of its weights, to which its inputs are moved."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec, Sharding

from mxjax._core import jax_compat
from mxjax._core.errors import MXNetError, require
from mxjax._core.runtime.devices import is_on_one_cpu, to_device, to_host
from mxjax._core.sparse.arrays import Sparse


def as_device(given: Any) -> Any:
    """A `jax.Device` or a sharding, from one of those, from a context, or from a name such as "gpu(1)"."""
    if isinstance(given, jax.Device | Sharding):
        return given
    if hasattr(type(given), "jax_device"):
        return given.jax_device
    match = re.fullmatch(r"([a-z]+)(?:\((\d+)\)|:(\d+))?", given) if isinstance(given, str) else None
    if not match:
        raise MXNetError(
            f'device must be a jax.Device, a sharding, a context or like "gpu(1)", not {given!r}'
        )
    try:
        devices = jax.local_devices(backend=match[1])
    except RuntimeError:  # this JAX has no such back end
        devices = []
    index = int(match[2] or match[3] or 0)
    require(index < len(devices), f"there is no {match[1]}({index}): JAX finds {len(devices)} such devices")
    return devices[index]


def buffer_of(value: Any) -> Any:
    """The JAX array that holds a dense or sparse value, or None if it is traced or on the host."""
    array = value.values if isinstance(value, Sparse) else value
    return array if isinstance(array, jax.Array) and not isinstance(array, jax_compat.Tracer) else None


def leader(weights: Mapping[str, Any]) -> str:
    """The weight that says where all run: the first that is committed to its devices, or else the first."""
    buffers = ((name, buffer_of(x)) for name, x in weights.items())
    return next((name for name, x in buffers if x is not None and x.committed), next(iter(weights), ""))


def beside(value: Any, weight: Any) -> Any:
    """An input, moved if JAX would otherwise not run on the devices of `weight`."""
    home, own = buffer_of(weight), buffer_of(value)
    if weight is None or (own is None and isinstance(jax.tree.leaves(value)[0], jax_compat.Tracer)):
        return value
    if home is None:  # nobody knows where traced weights are, but a batch in main memory should follow them
        is_tied = own is not None and own.committed and is_on_one_cpu(own)
        return to_host(value) if is_tied else value
    devices = home.sharding.device_set
    if own is None or not own.committed:
        stays = home.committed or jax_compat.default_device() in devices
    else:  # JAX copies uncommitted weights to each device of a split batch
        stays = own.sharding.device_set == devices or (
            len(own.sharding.device_set) > 1 and not home.committed
        )
    return value if stays else to_device(value, _whole_on(home))


def _whole_on(array: jax.Array) -> Any:
    """The sharding that puts all of a value on each device of `array`."""
    sharding = array.sharding
    return NamedSharding(sharding.mesh, PartitionSpec()) if isinstance(sharding, NamedSharding) else sharding


def only_device(weight: Any) -> Any:
    """The device that a weight is committed to, or None if there are none or several."""
    array = buffer_of(weight)
    is_tied = array is not None and array.committed and len(array.sharding.device_set) == 1
    return next(iter(array.sharding.device_set)) if is_tied else None


def gathered(weights: Mapping[str, Any], home: Any) -> dict[str, Any]:
    """The weights, with those on any single device moved to that of `home`, a weight which may be split."""
    target = buffer_of(home)
    if target is None or len(target.sharding.device_set) > 1:
        return dict(weights)

    def moved(weight: Any) -> Any:
        own = buffer_of(weight)
        if own is None or len(own.sharding.device_set) > 1:
            return weight
        if own.sharding.device_set == target.sharding.device_set and own.committed >= target.committed:
            return weight
        return to_device(weight, target.sharding)

    return {name: moved(weight) for name, weight in weights.items()}


def whereabouts(arguments: Iterable[Any]) -> tuple[bool, Any]:
    """Whether JAX would run a call on the CPU, and the device that an argument ties it to, if any."""
    buffers = (buffer_of(x) for x in arguments if type(x) is not np.ndarray)
    target = next((x.sharding for x in buffers if x is not None and x.committed), None)
    return jax_compat.is_one_cpu(target) if target else jax_compat.default_is_cpu(), target
