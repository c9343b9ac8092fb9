"""MXNet's public operators, on NDArrays."""

from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "op")
