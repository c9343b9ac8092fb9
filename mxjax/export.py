"""A model as a StableHLO program that holds its weights, and runs without mxjax."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.errors import InconclusiveDimensionOperation
from jax.export import Exported

from mxjax._core.errors import MXNetError, import_extra, listed, require, suggestion
from mxjax._core.formats import files
from mxjax._core.formats.dtypes import CODE_BY_DTYPE
from mxjax._core.graph.inference import has_64_bits
from mxjax._core.graph.nodes import Entry
from mxjax._core.operator.rules import UNKNOWN, describe
from mxjax.base import check_type
from mxjax.loader import Model, values
from mxjax.loader.model import infer_types

__all__ = ["PLATFORMS", "save", "to_stablehlo"]

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
_MOST_BYTES = 2**31 - 2**20  # a flatbuffer holds 2 GiB

_Shapes = Mapping[str, Sequence[int | str]]


def to_stablehlo(
    model: Model,
    shapes: _Shapes | None = None,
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
    require(isinstance(model, Model), f"export takes a Model, not {type(model).__name__}; use mxjax.load")
    _check_graph(model)
    platforms = _checked_platforms(platforms)
    shapes, dtypes = _input_shapes(model, shapes or {}), _input_dtypes(model, dtypes or {})
    free = sorted({x for shape in shapes.values() for x in shape if isinstance(x, str)})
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


def _check_graph(model: Model) -> None:
    require(not model.missing_weights, f"cannot export without the weights {listed(model.missing_weights)}")
    on_host = [
        f"{node.name} ({node.op})"
        for node in model.graph.nodes
        if node.operator and node.operator.is_host_step(node.settings)
    ]
    require(not on_host, f"cannot export nodes that run in Python, on concrete values: {listed(on_host)}")


def _checked_platforms(platforms: str | Sequence[str]) -> tuple[str, ...]:
    chosen = (platforms,) if isinstance(platforms, str) else tuple(dict.fromkeys(platforms))
    require(chosen, f"name at least one platform of {listed(PLATFORMS)}")
    for name in chosen:
        require(name in PLATFORMS, f"unknown platform {name!r}; the platforms are {listed(PLATFORMS)}")
    return chosen


def _check_names(model: Model, what: str, given: Mapping[str, Any]) -> None:
    require(isinstance(given, Mapping), f"{what} must be a dict by input name, not {type(given).__name__}")
    for name in given:
        hint = suggestion(name, model.input_names) or f"; the model's inputs are {listed(model.input_names)}"
        require(name in model.input_names, f"{what} has the unknown input {name!r}{hint}")


def _input_shapes(model: Model, given: _Shapes) -> _Shapes:
    """Each input's shape, as given or as the graph implies. One open axis in an input is the batch."""
    _check_names(model, "shapes", given)
    for name, shape in given.items():
        require(
            isinstance(shape, tuple | list)
            and (shape or model.graph.has_numpy_shapes)
            and all(map(_is_length, shape)),
            f"the shape of {name!r} must be a tuple of positive lengths and names, not {shape!r}",
        )
    partial = {name: tuple(UNKNOWN if isinstance(x, str) else int(x) for x in given[name]) for name in given}
    known = infer_types(model, partial).shapes
    implied = {node.name: known[Entry(node)] for node in model.graph.variables}
    batch = next((x for shape in given.values() for x in shape if isinstance(x, str)), "N")
    shapes = {}
    for name in model.input_names:
        found = implied[name]
        require(
            name in given or (found and found.count(UNKNOWN) <= 1),
            f"give the shape of input {name!r}: the model says only {describe(found)}",
        )
        shapes[name] = given.get(name) or [batch if x == UNKNOWN else x for x in found or ()]
    return shapes


def _is_length(length: Any) -> bool:
    if isinstance(length, str):
        return length.isascii() and length.isalpha() and length not in ("min", "max", "mod", "floordiv")
    return hasattr(length, "__index__") and length > 0


def _input_dtypes(model: Model, given: Mapping[str, Any]) -> dict[str, str]:
    _check_names(model, "dtypes", given)
    own = values.input_types(model.graph, {k: x.dtype.name for k, x in (model.params | model.state).items()})
    dtypes = {}
    for name in model.input_names:
        dtype = given.get(name, own[name].dtype)
        dtypes[name] = dtype if isinstance(dtype, str) else jnp.dtype(dtype).name
        require(dtypes[name] in CODE_BY_DTYPE, f"dtype {dtype} is not one of {', '.join(CODE_BY_DTYPE)}")
    return dtypes


def _with_free_batch(
    model: Model, shapes: _Shapes, dtypes: Mapping[str, str], platforms: Sequence[str]
) -> Exported:
    """Free the first axis of each input that is as long there as the first input."""
    batch = next((shape[0] for shape in shapes.values() if shape), None)
    opened = {
        name: ("N", *shape[1:]) if shape and shape[0] == batch else shape for name, shape in shapes.items()
    }
    exported = _export(model, opened, dtypes, platforms)
    # A free length never counts as 1, so `squeeze` and its like may act otherwise than on the given shapes.
    types = infer_types(model, {name: tuple(map(int, shape)) for name, shape in shapes.items()})
    for entry, output in zip(model.graph.outputs, exported.out_avals):
        require(output.ndim == len(types.shape(entry)), f"The rank of {entry.name} depends on it")
    return exported


def _export(model: Model, shapes: _Shapes, dtypes: Mapping[str, str], platforms: Sequence[str]) -> Exported:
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
