"""ONNX rules for JAX's primitives. Importing the package registers them."""

from mxjax.export.onnx.primitives import (  # noqa: F401
    bits,
    control_flow,
    elementwise,
    factorizations,
    indexing,
    layout,
    products,
    random,
    reductions,
    special,
)
