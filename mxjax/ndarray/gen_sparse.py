"""The operators that have sparse forms, on arrays."""

from mxjax.ndarray.calls import ND

ND.populate(globals(), "sparse")
