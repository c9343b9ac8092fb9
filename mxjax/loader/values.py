"""Turning what users pass as weights and inputs into arrays of the dtypes that a graph wants."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import is_float, x64_scope
from mxjax._core.errors import MXNetError, require
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.inference import declared_dtype, infer_dtypes
from mxjax._core.graph.nodes import Entry, Graph
from mxjax._core.runtime.devices import is_on_one_cpu, to_device, to_host
from mxjax._core.sparse.arrays import Sparse, as_single_sparse, is_sparse
from mxjax.loader import roles


def as_array(value: Any, what: str) -> Any:
    """A JAX array as it is, sparse data as a `CSR` or `RowSparse`, and anything else as a NumPy array."""
    if isinstance(value, jax.Array):
        return value
    if is_sparse(value):
        with x64_scope(value.dtype):
            return as_single_sparse(value)
    if hasattr(value, "__jax_array__"):
        return value.__jax_array__()
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise MXNetError(f"{what} is not an array: {error}") from error
    numeric = array.dtype.kind in "biuf" or array.dtype.name == "bfloat16"
    require(numeric, f"{what} must be an array of real numbers, not {type(value).__name__} ({array.dtype})")
    return array


def device_weights(graph: Graph, given: Mapping[str, Any]) -> dict[str, jax.Array]:
    """The weights as JAX arrays, in their own dtypes.

    Only float64, NumPy's default, gives way, where the other weights need something else.
    """
    arrays = {name: as_array(value, f"weight {name!r}") for name, value in given.items()}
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


def whereabouts(arguments: Sequence[Any], weights: Collection[int]) -> tuple[bool, Any]:
    """Whether JAX would run a call on the CPU, and the device that an argument ties it to, if any.

    One weight speaks for all.
    """
    some = [x for i, x in enumerate(arguments) if i not in weights] + [
        arguments[i] for i in sorted(weights)[:1]
    ]
    arrays = [x for x in jax.tree.leaves(some) if isinstance(x, jax.Array)]
    target = next((x.sharding for x in arrays if x.committed), None)
    return jax_compat.is_one_cpu(target) if target else jax_compat.default_is_cpu(), target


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
