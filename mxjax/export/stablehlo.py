"""A model as a StableHLO program that holds its weights, and runs without mxjax."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax.errors import InconclusiveDimensionOperation
from jax.export import Exported

from mxjax._core.errors import MXNetError, import_extra, listed, require
from mxjax._core.formats import files
from mxjax._core.graph.inference import has_64_bits
from mxjax.base import check_type
from mxjax.export.obstacles import host_steps, refuse
from mxjax.export.signature import (
    Shapes,
    check_model,
    free_lengths,
    input_dtypes,
    input_shapes,
    with_free_batch,
)
from mxjax.loader import Model
from mxjax.loader.model import infer_types

__all__ = ["PLATFORMS", "save", "to_stablehlo"]

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
_MOST_BYTES = 2**31 - 2**20  # a flatbuffer holds 2 GiB


def to_stablehlo(
    model: Model,
    shapes: Shapes | None = None,
    *,
    dtypes: Mapping[str, Any] | None = None,
    platforms: str | Sequence[str] = ("cpu", "cuda", "tpu"),
    fixed: bool = False,
) -> Exported:
    """Export prediction. `result.call(*inputs)` takes `model.input_names` in order, and gives a list.

    `shapes` are the inputs' shapes, where the graph does not declare them. The first axis becomes a
    free batch size, unless `fixed` is set or the graph does not allow it, which gives a warning. To
    choose the free axes yourself, write names in place of their lengths: `{"data": (35, "N")}`.

    `dtypes` are the dtypes that callers will pass, if not the graph's own. A graph with samplers takes
    a random key after its inputs.
    """
    check_model(model)
    refuse(model, host_steps(model.graph), "StableHLO")
    platforms = _checked_platforms(platforms)
    shapes, dtypes = input_shapes(model, shapes or {}), input_dtypes(model, dtypes or {})
    free = free_lengths(shapes)
    if free:
        require(not fixed, "to export fixed shapes, give every input's shape in numbers")
        try:
            return _export(model, shapes, dtypes, platforms)
        except MXNetError as error:
            raise MXNetError(f"cannot leave {listed(free)} free; give a number instead. {error}") from error
    if fixed or not shapes:
        return _export(model, shapes, dtypes, platforms)
    try:
        return _with_free_batch(model, shapes, dtypes, platforms)
    except MXNetError as error:
        exported = _export(model, shapes, dtypes, platforms)
        warnings.warn(f"the batch size cannot be free, so the shapes are fixed. {error}", stacklevel=2)
        return exported


def save(exported: Exported, path: files.PathLike) -> None:
    """Write a file that `jax.export.deserialize` reads. A failure leaves any earlier file whole."""
    check_type(isinstance(exported, Exported), "save takes the result of to_stablehlo", exported)
    import_extra("flatbuffers", "export")
    size = len(exported.mlir_module_serialized)
    require(size <= _MOST_BYTES, f"the program has {size:,} bytes, but JAX's file format holds only 2 GiB")
    files.write_bytes(path, bytes(exported.serialize()))


def _checked_platforms(platforms: str | Sequence[str]) -> tuple[str, ...]:
    chosen = (platforms,) if isinstance(platforms, str) else tuple(dict.fromkeys(platforms))
    require(chosen, f"name at least one platform of {listed(PLATFORMS)}")
    for name in chosen:
        require(name in PLATFORMS, f"unknown platform {name!r}; the platforms are {listed(PLATFORMS)}")
    return chosen


def _with_free_batch(
    model: Model, shapes: Shapes, dtypes: Mapping[str, str], platforms: Sequence[str]
) -> Exported:
    exported = _export(model, with_free_batch(shapes), dtypes, platforms)
    # A free length never counts as 1, so `squeeze` and its like may act otherwise than on the given shapes.
    types = infer_types(model, {name: tuple(map(int, shape)) for name, shape in shapes.items()})
    for entry, output in zip(model.graph.outputs, exported.out_avals):
        require(output.ndim == len(types.shape(entry)), f"The rank of {entry.name} depends on it")
    return exported


def _export(model: Model, shapes: Shapes, dtypes: Mapping[str, str], platforms: Sequence[str]) -> Exported:
    # On the host, the weights tie the program to no device and no mesh.
    params, state = jax.device_get((model.params, model.state))
    draws = model.graph.needs_key(training=False)

    def predict(*arrays: jax.Array) -> list[jax.Array]:
        inputs = dict(zip(model.input_names, arrays))
        return model.apply(params, state, inputs, key=arrays[-1] if draws else None)[0]

    scope = jax.export.SymbolicScope()
    arguments = [
        jax.ShapeDtypeStruct(jax.export.symbolic_shape(",".join(map(str, shape)), scope=scope), dtypes[name])
        for name, shape in shapes.items()
    ]
    if draws:
        arguments.append(jax.eval_shape(jax.random.key, 0))
    wide = has_64_bits(model.graph, [*dtypes.values(), *infer_types(model, {}).dtypes.values()])
    try:
        with jax.enable_x64(wide):
            return jax.export.export(jax.jit(predict), platforms=platforms)(*arguments)
    except (MXNetError, TypeError, ValueError, NotImplementedError, InconclusiveDimensionOperation) as error:
        # A symbolic length that meets code for whole numbers raises any of these, with a page of advice.
        raise MXNetError(str(error).partition("\n")[0]) from error
