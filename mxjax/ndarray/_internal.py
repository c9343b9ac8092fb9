"""The operators whose names begin with an underscore, on NDArrays."""

from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "_internal")
