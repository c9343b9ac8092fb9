"""The operators whose names begin with `_npi_`, on `np.ndarray`s."""

from mxjax.ndarray.numpy.multiarray import NP as _NP

_NP.populate(globals(), "npi")
