"""The path of MXNet's generated operators for `ndarray._internal`."""

from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "_internal")
