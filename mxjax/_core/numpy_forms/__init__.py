"""Operators written directly in NumPy, for calls that must not wait for JAX to trace or compile.

A NumPy form is a faster form of an operator's definition, and is tested against that. It serves only the
calls that it accepts. Every other call, and so every bad one, goes to the definition.
"""

from mxjax._core.numpy_forms import (  # noqa: F401 (importing registers the forms)
    attention,
    binary,
    boxes,
    composite,
    convolutions,
    creation,
    detection,
    gathering,
    losses,
    normalization,
    numpy_mode,
    pools,
    products,
    recurrent,
    reductions,
    regions,
    resizing,
    samplers,
    searching,
    shapes,
    softmaxes,
    sparse,
    sparse_products,
    sparse_updates,
    unary,
)
from mxjax._core.numpy_forms.registry import RowUpdate, find_form, is_quickest_in_numpy

__all__ = ["RowUpdate", "find_form", "is_quickest_in_numpy"]
