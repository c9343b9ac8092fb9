"""The operators whose names begin with `_npx_`, on `mx.np` arrays."""

from mxjax.ndarray.numpy.multiarray import NP as _NP

_NP.populate(globals(), "npx")
