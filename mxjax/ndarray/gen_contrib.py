"""The operators of `nd.contrib`."""

from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "contrib")
