"""`mxjax.nd` is `mxjax.ndarray`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.ndarray import *  # noqa: F403
    from mxjax.ndarray.creation import *  # noqa: F403
    from mxjax.ndarray.functions import *  # noqa: F403
    from mxjax.ndarray.op import *  # noqa: F403

alias(__name__, "mxjax.ndarray")
