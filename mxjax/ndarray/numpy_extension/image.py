"""Image operators on `mx.np` arrays."""

from mxjax.ndarray.numpy.multiarray import NP as _NP

_NP.populate(globals(), "npx__image")
