"""Export to ONNX with MXNet's arguments, and its names for the outputs."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxjax._core.errors import MXNetError, import_extra, listed, require
from mxjax._core.formats.files import PathLike
from mxjax._core.operator.registry import OPERATORS
from mxjax.export.obstacles import refuse
from mxjax.export.onnx.graphs import Conversion
from mxjax.export.onnx.models import difference_of, write
from mxjax.export.onnx.proto import OPSET, to_proto
from mxjax.export.signature import Shapes, check_model, input_dtypes, input_shapes
from mxjax.export.writing import staged
from mxjax.loader import Model, load, roles

__all__ = ["export_model", "get_operator_support"]

_UNSUPPORTED = ("_npi_eig", "_npi_eigvals", "_contrib_calibrate_entropy")
"""Those that can be traced, but to complex numbers or to a call of Python."""

_Axes = dict[tuple[str, int], str]
"""The name of each free axis, by its input and its position."""


def export_model(
    sym: Any,
    params: Any,
    in_shapes: Sequence[Sequence[int]] | None = None,
    in_types: Any = np.float32,
    onnx_file_path: PathLike = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Sequence[Sequence[int | str | None]] | None = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Sequence[Sequence[int]] | None = None,
) -> PathLike:
    """Write a symbol and its weights as an ONNX file, and return its path.

    The file is run in ONNX Runtime beside the model, and a difference above the tolerance gives a warning.

    Args:
        sym: A `Symbol`, or the path of a symbol file.
        params: A dict of arrays by name, the list `[arg_params, aux_params]`, or the path of a .params file.
        in_shapes: The shape of each input, in the order of `sym.list_arguments()`. Labels need none.
        in_types: The dtype of each input, or one for all.
        onnx_file_path: The file to write. Weights above 2 GiB go beside it.
        verbose: Print the difference from the model.
        dynamic: Leave lengths free: those of `dynamic_input_shapes`, or else all that the graph allows.
        dynamic_input_shapes: Like `in_shapes`, with None or a name for each free length.
        run_shape_inference: Store the shapes of the inner values too.
        input_type, input_shape: Older names of `in_types` and `in_shapes`.

    >>> import mxjax as mx, tempfile
    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     weights = {"fc_weight": mx.nd.ones((2, 3))}
    ...     mx.onnx.export_model(net, weights, [(1, 3)], "float32", f"{folder}/net.onnx")[-8:]
    'net.onnx'
    """
    onnx, _ = (import_extra(name, "onnx") for name in ("onnx", "onnxruntime"))
    require(dynamic or dynamic_input_shapes is None, "dynamic_input_shapes needs dynamic=True")
    model = load(sym, params)
    check_model(model)
    given = _by_input(model, "in_shapes", in_shapes if input_shape is None else input_shape)
    types = in_types if input_type is None else input_type
    types = types if isinstance(types, list | tuple) else [types] * len(given)
    checked, dtypes = input_shapes(model, given), input_dtypes(model, _by_input(model, "in_types", types))
    shapes = {name: checked[name] for name in given}
    if dynamic:
        converted = _with_free_axes(model, shapes, dtypes, dynamic_input_shapes)
    else:
        converted = Conversion(model, shapes, dtypes)
    refuse(model, converted.obstacles, "ONNX")
    names = [node.name + (str(i) if len(node.outputs) > 1 else "") for node, i in model.graph.outputs]
    with staged(onnx_file_path) as file:
        write(to_proto(converted.builder, names), file)
        if run_shape_inference:
            onnx.shape_inference.infer_shapes_path(file)
        difference = difference_of(model, file, shapes, dtypes, None)
    try:
        difference.check()
    except MXNetError as error:
        warnings.warn(str(error), stacklevel=2)
    if verbose:
        print(difference)
    return onnx_file_path


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """The names of the operators that can be exported.

    Args:
        opset_version: The newest opset that the runtime takes. mxjax writes 18, so an older one gives none.

    >>> import mxjax as mx
    >>> "Convolution" in mx.onnx.get_operator_support()
    True
    """
    if opset_version is not None and opset_version < OPSET:
        return []
    return sorted(name for name, x in OPERATORS.items() if not x.host and x.name not in _UNSUPPORTED)


def _by_input(model: Model, what: str, values: Any) -> dict[str, Any]:
    """A list in the order of the graph's arguments, with or without the labels."""
    for taken in (model.input_names, model.input_names + model.label_names):
        names = [name for name in roles.variable_names(model.graph) if name in taken]
        if isinstance(values, list | tuple) and len(values) == len(names):
            return {name: value for name, value in zip(names, values) if name in model.input_names}
    raise MXNetError(
        f"{what} must be a list with an item for each of {listed(model.input_names)}, not {values!r}"
    )


def _with_free_axes(model: Model, shapes: Shapes, dtypes: Mapping[str, str], wanted: Any) -> Conversion:
    """MXNet frees any axis that it is asked to. Those that the graph pins keep their lengths here."""
    marked = {name: [None] * len(shape) for name, shape in shapes.items()}
    marked = marked if wanted is None else _by_input(model, "dynamic_input_shapes", wanted)
    for name, shape in shapes.items():
        fits = isinstance(marked[name], list | tuple) and len(marked[name]) == len(shape)
        require(fits, f"dynamic_input_shapes has {marked[name]!r} for {name!r}, whose shape is {shape}")
    axes: _Axes = {
        (name, axis): mark or f"{name}_{axis}"
        for name, marks in marked.items()
        for axis, mark in enumerate(marks)
        if mark is None or isinstance(mark, str)
    }

    def convert(free: _Axes) -> Conversion:
        opened = {
            name: [free.get((name, i), n) for i, n in enumerate(shape)] for name, shape in shapes.items()
        }
        return Conversion(model, opened, dtypes)

    with contextlib.suppress(MXNetError):
        return convert(axes)
    free: _Axes = {}
    converted = convert(free)
    for place, label in axes.items():
        # An axis may be free only together with those of other inputs that have its length, as a batch is.
        length = shapes[place[0]][place[1]]
        alike = {
            name: (name, i)
            for name, i in reversed(axes)
            if shapes[name][i] == length and (name, i) not in free
        }
        for group in (
            () if place in free else dict.fromkeys([(place,), tuple({**alike, place[0]: place}.values())])
        ):
            with contextlib.suppress(MXNetError):
                converted = convert(free | dict.fromkeys(group, label))
                free |= dict.fromkeys(group, label)
                break
    if wanted is not None and (
        pinned := [f"axis {i} of {name!r}" for name, i in axes if (name, i) not in free]
    ):
        warnings.warn(f"the graph does not let these be free: {listed(pinned)}", stacklevel=3)
    return converted
