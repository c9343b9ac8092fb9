"""`mxjax.contrib.ndarray` is `mxjax.ndarray.contrib`."""

from typing import TYPE_CHECKING

from mxjax._core.aliases import alias

if TYPE_CHECKING:
    from mxjax.ndarray.contrib import *  # noqa: F403

alias(__name__, "mxjax.ndarray.contrib")
