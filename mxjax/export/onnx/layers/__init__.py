"""The usual layers as ONNX's own nodes. Importing the package registers them."""

from mxjax.export.onnx.layers import (  # noqa: F401
    activations,
    dense,
    detection,
    normalization,
    ordering,
    recurrent,
    shapes,
    slicing,
    windows,
)
