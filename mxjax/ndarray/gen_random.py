"""The `*_like` samplers of `nd.random`."""

from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "random")
