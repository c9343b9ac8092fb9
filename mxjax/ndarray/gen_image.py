"""The path of MXNet's generated operators for `ndarray.image`."""

from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "image")
