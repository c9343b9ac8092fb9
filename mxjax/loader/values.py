"""Turning what users pass as weights and inputs into arrays of the dtypes that a graph wants."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import is_float, real_dtype, x64_scope
from mxjax._core.errors import MXNetError, listed, require, suggestion
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.inference import declared_dtype, infer_dtypes
from mxjax._core.graph.nodes import Entry, Graph
from mxjax._core.runtime.devices import devices_of, is_on_one_cpu, to_device, to_host
from mxjax._core.sparse.arrays import Sparse, as_single_sparse, is_sparse
from mxjax.loader import placement, roles


def as_array(value: Any, what: str) -> Any:
    """A JAX array as it is, sparse data as a `CSR` or `RowSparse`, and anything else as a NumPy array."""
    if isinstance(value, jax.Array):
        return value
    if is_sparse(value):
        with x64_scope(value.dtype):
            return as_single_sparse(value)
    if hasattr(value, "__jax_array__") and (not _is_in_cpu_context(value) or devices_of("cpu")):
        return value.__jax_array__()
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise MXNetError(f"{what} is not an array: {error}") from error
    numeric = array.dtype.kind in "biuf" or array.dtype.name == "bfloat16"
    require(numeric, f"{what} must be an array of real numbers, not {type(value).__name__} ({array.dtype})")
    return array


def _is_in_cpu_context(value: Any) -> bool:
    return getattr(getattr(value, "_ctx", None), "_is_cpu", False)


def as_weight(value: Any, name: str) -> Any:
    """`as_array`. An NDArray in a CPU context is host data, like a file's, and names no device."""
    if _is_in_cpu_context(value) and not jax_compat.is_tracing():
        value = value._storage.borrow()._record() if value._is_sparse else value.asnumpy()
    return as_array(value, f"weight {name!r}")


def device_weights(graph: Graph, given: Mapping[str, Any]) -> dict[str, jax.Array]:
    """The weights as JAX arrays, in their own dtypes.

    Only float64, NumPy's default, gives way, where the other weights need something else.
    """
    arrays = {name: as_weight(value, name) for name, value in given.items()}
    dtypes = {
        name: x.dtype.name if hasattr(given[name], "dtype") else "float32" for name, x in arrays.items()
    }
    for name, dtype in dtypes.items():
        require(dtype in CODE_BY_DTYPE, f"weight {name!r} has dtype {dtype}, which MXNet does not have")
    narrow = {name: dtype for name, dtype in dtypes.items() if dtype != "float64"}
    if len(narrow) < len(dtypes):
        try:
            _variable_dtypes(graph, dtypes)
        except MXNetError:
            inferred = _variable_dtypes(graph, narrow)
            dtypes = {name: inferred[name] or dtype for name, dtype in dtypes.items()}
    return {name: _on_device(array, dtypes[name]) for name, array in arrays.items()}


def _on_device(array: Any, dtype: str) -> Any:
    if isinstance(array, Sparse) and not array._pattern:  # every row is stored, so dense is no larger
        array = array.values
    if isinstance(array, jax.Array | Sparse):
        return cast(array, np.dtype(dtype))
    return to_device(np.array(array, dtype), None)  # a copy, as JAX may share the memory of what it is given


def made_on(device: Any) -> contextlib.AbstractContextManager[Any]:
    """A scope in which arrays from the host go straight to `device`, if that is one."""
    return jax.default_device(device) if isinstance(device, jax.Device) else contextlib.nullcontext()


def like(what: str, given: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, jax.Array]:
    """`given` as JAX arrays, after checking that it has the names and shapes of `own`."""
    check_known(what, given, set(own), set())
    missing = [name for name in own if name not in given]
    require(not missing, f"{what} lacks {listed(missing)}")
    arrays = {name: for_caller(as_weight(given[name], name)) for name in own}
    check_shapes(arrays, own)
    return arrays


def for_caller(array: Any, home: Any = None) -> Any:
    """A JAX array beside the weight `home`, with 64 bits only if the caller has `jax_enable_x64` on."""
    array = placement.beside(np.array(array) if isinstance(array, np.ndarray) else array, home)
    if isinstance(array, Sparse):
        return jax.tree.map(jnp.asarray, array).astype(array.dtype)
    if isinstance(array, np.ndarray) and (device := placement.only_device(home)):
        return to_device(array.astype(real_dtype(array.dtype), copy=False), device)
    return jnp.asarray(array, real_dtype(array.dtype))


def require_mapping(what: str, given: Any) -> None:
    require(
        isinstance(given, Mapping), f"{what} must be a dict of arrays by name, not {type(given).__name__}"
    )


def check_known(what: str, given: Mapping[str, Any], known: set[str], elsewhere: set[str]) -> None:
    require_mapping(what, given)
    for name in given:
        if name not in known:
            other = "state" if what == "params" else "params"
            hint = f"; it belongs in {other}" if name in elsewhere else suggestion(name, known)
            raise MXNetError(f"{what} has the unknown name {name!r}{hint}")


def check_shapes(given: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    for name, array in own.items():
        shape = given[name].shape
        if shape != array.shape:
            raise MXNetError(f"weight {name!r} has shape {shape}, but the model needs {array.shape}")


def cast(array: Any, dtype: np.dtype) -> Any:
    """Exact for 64 bits too, except under a trace, where the caller's `jax_enable_x64` rules."""
    if array.dtype == dtype:
        return array
    if isinstance(array, Sparse):
        return array._new(cast(array.values, dtype), array._pattern, array.shape)
    if isinstance(array, jax_compat.Tracer):
        return array.astype(jax.dtypes.canonicalize_dtype(dtype))
    if isinstance(array, np.ndarray):
        return array.astype(dtype)
    if is_on_one_cpu(array) and is_float(array) and jnp.issubdtype(dtype, jnp.floating):  # nothing to compile
        return to_device(to_host(array).astype(dtype), array.sharding if array.committed else None)
    with jax.enable_x64(True), jax.ensure_compile_time_eval():
        return array.astype(dtype)


@dataclass(frozen=True)
class InputType:
    """How one input's dtype is chosen."""

    name: str
    dtype: np.dtype
    """What a list or an unsuitable array becomes."""
    accepted: frozenset[np.dtype]
    """The dtypes that are passed on as they are."""
    indices: bool = False

    def convert(self, value: Any) -> Any:
        array = as_array(value, f"input {self.name!r}")
        typed = self.indices or hasattr(value, "dtype")
        return array if typed and array.dtype in self.accepted else cast(array, self.dtype)


def input_types(graph: Graph, weight_dtypes: Mapping[str, str]) -> dict[str, InputType]:
    """A rule for each variable that is not a weight.

    As in MXNet's executor, an input takes the dtype that the graph and the weights imply, or else
    float32. Indices keep any exact dtype, and so do the inputs of a graph without narrower floats.
    """
    try:
        inferred = _variable_dtypes(graph, weight_dtypes)
    except MXNetError as error:
        raise MXNetError(f"the weights' dtypes do not fit the graph: {error}") from error
    floats = {dtype for dtype in weight_dtypes.values() if jnp.issubdtype(jnp.dtype(dtype), jnp.floating)}
    types = {}
    for node in graph.variables:
        if node.name in weight_dtypes:
            continue
        indices = not declared_dtype(node) and roles.holds_indices(graph, node)
        dtype = None if indices else inferred[node.name]
        if dtype:
            accepted = {dtype}
        else:
            dtype = "float64" if floats == {"float64"} else "float32"
            accepted = {dtype, "uint8", "int8", "int32", "int64"} if indices else {dtype}
            accepted |= set() if floats else set(CODE_BY_DTYPE)
        types[node.name] = InputType(node.name, np.dtype(dtype), frozenset(map(np.dtype, accepted)), indices)
    return types


def _variable_dtypes(graph: Graph, given: Mapping[str, str]) -> dict[str, str | None]:
    found = infer_dtypes(graph, {node: given[node.name] for node in graph.variables if node.name in given})
    return {node.name: found[Entry(node)] for node in graph.variables}
