"""The functions of `mx.np` that NumPy computes. They have no gradient, and do not run under `jit`."""

from typing import Any

import numpy as np

from mxjax.ndarray.numpy.protocols import fallback as _fallback

_IN_NUMPY = """
    allclose apply_along_axis apply_over_axes argpartition argwhere array_equal array_equiv choose compress
    corrcoef correlate count_nonzero cov digitize divmod extract flatnonzero float_power frexp heaviside
    histogram2d histogram_bin_edges histogramdd i0 interp intersect1d isclose isin ix_ lexsort min_scalar_type
    modf nanargmax nanargmin nancumprod nancumsum nanmax nanmedian nanmin nanpercentile nanprod nanquantile
    ndim packbits partition piecewise poly polyadd polydiv polyfit polyint polymul polysub positive
    promote_types ptp real result_type rollaxis roots searchsorted select setdiff1d setxor1d signbit size
    spacing take_along_axis tril_indices_from trim_zeros triu_indices_from union1d unpackbits unwrap vander
"""
globals().update({name: _fallback(getattr(np, name)) for name in _IN_NUMPY.split()})

# NumPy 2 has dropped or renamed these.
__all__ = ["alltrue", "in1d", "msort", "trapz"]
__all__ += _IN_NUMPY.split()

alltrue, trapz = _fallback(np.all), _fallback(np.trapezoid)


@_fallback
def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


@_fallback
def msort(a: Any) -> Any:
    return np.sort(a, axis=0)
