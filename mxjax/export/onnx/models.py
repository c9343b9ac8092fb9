"""A model as an ONNX message, or as a file that has been run beside the model."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mxjax._core.errors import MXNetError, import_extra, listed, require
from mxjax._core.formats.files import PathLike
from mxjax.export.obstacles import refuse
from mxjax.export.onnx.graphs import Conversion
from mxjax.export.onnx.proto import to_proto
from mxjax.export.signature import (
    Shapes,
    check_model,
    free_lengths,
    input_dtypes,
    input_shapes,
    with_free_batch,
    with_lengths,
)
from mxjax.export.verification import Difference, compare, sample_inputs
from mxjax.export.writing import staged
from mxjax.loader import Model
from mxjax.loader.model import infer_types

if TYPE_CHECKING:
    from onnx import ModelProto

MOST_BYTES = 2**31 - 2**26
"""The most bytes of weights in the file itself. A protobuf message holds 2 GiB, and the nodes need room."""


def to_onnx(
    model: Model,
    shapes: Shapes | None = None,
    *,
    dtypes: Mapping[str, Any] | None = None,
    fixed: bool = False,
) -> "ModelProto":
    """Export prediction as an ONNX model of opset 18, with the model's names for its inputs and outputs.

    Args:
        model: A result of `mxjax.load`.
        shapes: The inputs' shapes by name, where the graph does not declare them. A name in place of a number
            is a free length: `{"data": ("N", 3, "H", "W")}`. With numbers alone the first axis becomes a free
            batch size, unless the graph does not allow it, which gives a warning.
        dtypes: The dtypes that callers will pass, by input name, if not the graph's own.
        fixed: Keep the given batch size.

    Nothing is run here. `save_onnx` also compares the result with the model.

    >>> import mxjax
    >>> proto = mxjax.export.to_onnx(mxjax.load(mxjax.demo.PREFIX), {"data": (1, 1, 8, 8)})
    >>> [(node.name, node.op_type) for node in proto.graph.node][-2:]
    [('fc2', 'Gemm'), ('softmax', 'Softmax')]
    """
    check_model(model)
    import_extra("onnx", "onnx")
    shapes, dtypes = input_shapes(model, shapes or {}), input_dtypes(model, dtypes or {})
    if free := free_lengths(shapes):
        require(not fixed, "to export fixed shapes, give every input's shape in numbers")
        try:
            converted = Conversion(model, shapes, dtypes)
        except MXNetError as error:
            raise MXNetError(f"cannot leave {listed(free)} free; give a number instead. {error}") from error
    elif fixed or not shapes:
        converted = Conversion(model, shapes, dtypes)
    else:
        try:
            converted = _with_free_batch(model, shapes, dtypes)
        except MXNetError as error:
            converted = Conversion(model, shapes, dtypes)
            warnings.warn(f"the batch size cannot be free, so the shapes are fixed. {error}", stacklevel=2)
    refuse(model, converted.obstacles, "ONNX")
    return to_proto(converted.builder, model.output_names)


def save_onnx(
    model: Model,
    shapes: Shapes | None,
    path: PathLike,
    *,
    dtypes: Mapping[str, Any] | None = None,
    fixed: bool = False,
    tolerance: float | None = None,
) -> Difference:
    """Write the result of `to_onnx`, if on sample inputs ONNX Runtime gives the model's outputs from it.

    Args:
        model, shapes, dtypes, fixed: As for `to_onnx`.
        path: The file. Weights above 2 GiB go beside it, in `<path>.data`. A failure changes neither.
        tolerance: The largest difference to accept, as a share of an output's largest magnitude. The default
            is 1e-3, or 5e-2 if the model has 16-bit floats.

    Returns the difference that it found, of which `largest` is the number.

    >>> import mxjax, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     difference = mxjax.export.save_onnx(mxjax.load(mxjax.demo.PREFIX), None, f"{folder}/digits.onnx")
    >>> difference.largest < 1e-5
    True
    """
    import_extra("onnxruntime", "onnx")
    with staged(path) as file:
        write(to_onnx(model, shapes, dtypes=dtypes, fixed=fixed), file)
        difference = difference_of(model, file, shapes, dtypes, tolerance)
        difference.check()
    return difference


def write(proto: "ModelProto", file: Path) -> None:
    """With external data, the weights are taken out of `proto`."""
    onnx = import_extra("onnx", "onnx")
    size = sum(
        math.prod(x.dims) * onnx.helper.tensor_dtype_to_np_dtype(x.data_type).itemsize
        for x in proto.graph.initializer
    )
    onnx.save_model(
        proto, file, "protobuf", save_as_external_data=size > MOST_BYTES, location=f"{file.name}.data"
    )


def difference_of(
    model: Model, file: Path, shapes: Shapes | None, dtypes: Mapping[str, Any] | None, tolerance: float | None
) -> Difference:
    """Run the file in ONNX Runtime, beside the model."""
    runtime = import_extra("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too

    def run(inputs: dict[str, np.ndarray]) -> list[Any]:
        try:
            return runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"]).run(
                None, inputs
            )
        except Exception as error:  # its errors have no other base
            raise MXNetError(f"ONNX Runtime cannot run the exported model: {error}") from error

    inputs = sample_inputs(model, input_shapes(model, shapes or {}), input_dtypes(model, dtypes or {}))
    return compare(model, run, inputs, tolerance)


def _with_free_batch(model: Model, shapes: Shapes, dtypes: Mapping[str, str]) -> Conversion:
    converted = Conversion(model, with_free_batch(shapes), dtypes)
    # A free length never counts as 1, so `squeeze` and its like may act otherwise than on the given shapes.
    types = infer_types(model, with_lengths(shapes, {}))
    for entry, tensor in converted.tensors.items():
        shape = types.shapes[entry]
        require(shape is None or tensor.ndim == len(shape), f"The rank of {entry.name} depends on it")
    return converted
