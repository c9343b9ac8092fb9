"""Reading and augmenting images, on the host. `mxjax.img` is the same package."""

from mxjax.image import detection, image
from mxjax.image import detection as det
from mxjax.image.detection import *  # noqa: F403
from mxjax.image.image import *  # noqa: F403

__all__ = ["image", "detection", "det"]
__all__ += image.__all__
__all__ += detection.__all__
