"""The functions, augmenters and iterator for whole images, at the path where MXNet defines them."""

from mxjax.image import augmenters, pixels
from mxjax.image.augmenters import *  # noqa: F403
from mxjax.image.iterator import ImageIter
from mxjax.image.pixels import *  # noqa: F403
from mxjax.image.pixels import _get_interp_method  # noqa: F401 (GluonCV imports it)

__all__ = ["ImageIter"]
__all__ += pixels.__all__
__all__ += augmenters.__all__
