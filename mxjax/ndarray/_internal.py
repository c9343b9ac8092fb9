"""The operators whose names begin with an underscore, on NDArrays."""

from mxjax.ndarray import opencv as _opencv
from mxjax.ndarray.calls import ND as _ND

_ND.populate(globals(), "_internal")

_cvimread, _cvimdecode, _cvimresize = _opencv.imread, _opencv.imdecode, _opencv.imresize
_cvcopyMakeBorder = _opencv.copyMakeBorder
