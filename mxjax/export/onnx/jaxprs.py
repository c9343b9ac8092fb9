"""Add a JAX function to an ONNX graph, by one rule for each primitive of its jaxpr."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from mxjax._core import jax_compat
from mxjax._core.arrays import is_64_bit
from mxjax._core.interpreter.equations import Value, flatten
from mxjax._core.interpreter.rules import UnsupportedError
from mxjax.export.onnx.builder import Builder, Tensor
from mxjax.export.onnx.rules import PRIMITIVES, Function, Rule


def defined_in_jax(name: str) -> Callable[[Function], Function]:
    """Register a JAX function that computes a primitive from simpler ones. It may use 64 bits."""

    def register(function: Function) -> Function:
        def traced(g: Builder, *operands: Tensor, **parameters: Any) -> list[Tensor]:
            with jax.enable_x64(True):
                return trace(g, lambda *arrays: function(*arrays, **parameters), *operands)

        PRIMITIVES[name] = Rule(function)
        PRIMITIVES[name].function = traced
        return function

    return register


def jaxpr_of(function: Callable[..., Any], operands: Sequence[Tensor]) -> Any:
    with jax.enable_x64(jax_compat.x64_is_on() or any(is_64_bit(x.dtype) for x in operands)):
        return jax.make_jaxpr(function)(*(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in operands))


def trace(g: Builder, function: Callable[..., Any], *operands: Tensor) -> list[Tensor]:
    return emit(g, jaxpr_of(function, operands), operands)


def emit(g: Builder, jaxpr: Any, operands: Sequence[Tensor]) -> list[Tensor]:
    """Raises `UnsupportedError` for a primitive or a dtype that ONNX cannot express."""
    arguments, equations, outputs = flatten(jaxpr)
    tensors = dict(zip(arguments, operands, strict=True))

    def read(value: Value) -> Tensor:
        if value not in tensors:
            tensors[value] = (
                g.full(value.shape, 0, _dtype(value))
                if _is_key(value)
                else g.constant(value.constant, _dtype(value))
            )
        return tensors[value]

    for name, parameters, inputs, results in equations:
        if name not in PRIMITIVES:
            raise UnsupportedError(f"JAX's primitive {name}")
        types = [jax.ShapeDtypeStruct(x.shape, _dtype(x)) for x in results]
        if all(0 in x.shape for x in types):  # runtimes handle empty tensors badly
            made = [g.full(x.shape, 0, x.dtype) for x in types]
        else:
            made = PRIMITIVES[name](g, list(map(read, inputs)), {**parameters, "result": types[0]})
        for value, tensor, kind in zip(results, made, types, strict=True):
            tensors[value] = g.cast(tensor.with_shape(kind.shape), kind.dtype)
    return list(map(read, outputs))


def _is_key(value: Value) -> bool:
    return jax.dtypes.issubdtype(value.traced_dtype, jax.dtypes.prng_key)


def _dtype(value: Value) -> np.dtype:
    """A key is a zero that nothing reads, as ONNX's samplers keep their own state."""
    if _is_key(value):
        return np.dtype("int32")
    if value.traced_dtype.kind == "c":
        raise UnsupportedError("complex numbers")
    return value.traced_dtype
