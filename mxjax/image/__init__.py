"""Reading and augmenting images, on the host. `mxjax.img` is the same package."""

from mxjax.image import detection, image
from mxjax.image import detection as det
from mxjax.image.augmenters import *  # noqa: F403
from mxjax.image.box_augmenters import *  # noqa: F403
from mxjax.image.detection import ImageDetIter as ImageDetIter
from mxjax.image.iterator import ImageIter as ImageIter
from mxjax.image.pixels import *  # noqa: F403

__all__ = ["image", "detection", "det"]
__all__ += image.__all__
__all__ += detection.__all__
