"""The image operators on `mx.np` arrays, and all of `mx.image`."""

from mxjax import image as _classic
from mxjax.image import *  # noqa: F403
from mxjax.ndarray.numpy_extension import image as _operators
from mxjax.ndarray.numpy_extension.image import *  # noqa: F403

__all__ = [*_classic.__all__, *_operators.__all__]
