"""JAX's primitives in NumPy, with XLA's results at the edges. Importing a module registers its rules."""

from mxjax._core.interpreter.primitives import (
    control_flow,
    elementwise,
    indexing,
    layout,
    linalg,
    random,
    reductions,
    windows,
)

__all__ = ["control_flow", "elementwise", "indexing", "layout", "linalg", "random", "reductions", "windows"]
