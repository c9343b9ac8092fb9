"""`mxjax.viz` is `mxjax.visualization`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.visualization import *  # noqa: F403

alias(__name__, "mxjax.visualization")
